package luaplugins

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/jsonx"
	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/session"
	"maki/tools"
	"maki/tools/output"
)

const (
	// unwindLimit is how long a cancelled call waits for its on_cancel functions.
	unwindLimit = 500 * time.Millisecond
	// maxFullOutput bounds a result that is for code, not for a model.
	maxFullOutput = 16 << 20
)

// toolCall is a call of a Lua tool, and its ctx. One that is given before the call runs has no errand.
type toolCall struct {
	*errand
	seat     *seat
	use      *session.Use
	tool     *luaTool
	title    string
	quiet    bool // The model has said that it does not want to be woken.
	progress func(string)
	finished chan struct{}

	// Guarded by the VM's lock.
	finishCalled, deadlineSet, hasBuffer bool

	mu     sync.Mutex
	result *toolResult
	over   bool
	live   *buffer
	feed   *output.Feed
	undo   []func() // When it ends.
}

func (*toolCall) Class() string { return "Ctx" }

var errNotRunning = errors.New("this is available only while a tool's handler runs")

type toolResult struct {
	Output      *string `lua:"llm_output"`
	Content     string  `lua:"content"`
	Failed      bool    `lua:"is_error"`
	WrittenPath string  `lua:"written_path"`
	DiffPath    string  `lua:"diff_path"`
	DiffBefore  *string `lua:"diff_before"`
	DiffAfter   string  `lua:"diff_after"`
	Image       *struct {
		MediaType string `lua:"media_type"`
		Data      string `lua:"data,required"`
	} `lua:"image"`
	Instructions []tools.Instruction `lua:"instructions"`
}

func (t *toolCall) run(ctx context.Context, input jsonx.Raw, written *tools.Watched) (tools.Result, error) {
	o := t.tool.o
	if t.use.Depth == 0 && t.use.Task == "" {
		t.seat.events.flush(ctx) // The plugin has heard that the turn and the call have started.
	}
	if written != nil {
		held, done, err := written.Guard(ctx)
		if err != nil {
			return tools.Result{}, err
		}
		defer done()
		ctx = held
	}
	e, letGo := o.rt.errandFor(ctx, t.seat)
	defer letGo()
	t.errand, e.tool = e, t
	defer t.end()
	if seconds, ok := t.tool.Timeout.(lua.LNumber); ok && seconds > 0 {
		t.limit(float64(seconds))
	}
	go func() {
		defer e.release()
		if err := e.do(e.ctx, o, func(c *call) error { return t.handle(c, input) }); err != nil && e.failure() == nil {
			t.settle(&toolResult{Content: "Error: " + o.blame(err).Error(), Failed: true})
		}
	}()
	r, err := t.await()
	if err != nil {
		return tools.Result{}, err
	}
	return t.convert(ctx, r, written)
}

func (t *toolCall) handle(c *call, input jsonx.Raw) error {
	results, err := c.invoke(t.tool.Handler, input, t)
	switch {
	case err != nil:
		return err
	case first(results) != lua.LNil:
		return definedAt(t.tool.Handler, t.take(results[0]))
	case second(results) != lua.LNil:
		t.settle(&toolResult{Content: textOf(results[1]), Failed: true})
	}
	return nil
}

func (t *toolCall) take(value lua.LValue) error {
	r := new(toolResult)
	if value.Type() == lua.LTTable {
		if err := bind.Decode(value, r); err != nil {
			return bind.Under("result", err)
		}
		if r.Output == nil && value.(*lua.LTable).RawGetString("content") == lua.LNil && r.Image == nil {
			return errors.New("a result that is a table needs llm_output")
		}
	} else if err := bind.Decode(value, &r.Content); err != nil {
		return errors.New("a result must be a string or a table, not a " + value.Type().String())
	}
	t.settle(r)
	return nil
}

// settle gives the call its result, unless it has one.
func (t *toolCall) settle(r *toolResult) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.result == nil {
		t.result = r
		close(t.finished)
	}
}

func (t *toolCall) await() (*toolResult, error) {
	if await(t.ctx, t.finished) != nil {
		t.errand.mu.Lock()
		unwound := t.unwound
		t.errand.mu.Unlock()
		if unwound != nil {
			awaitFor(unwindLimit, unwound)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.result != nil {
		return t.result, nil
	}
	return nil, t.tool.o.blame(cmp.Or(t.failure(), definedAt(t.tool.Handler, errors.New("the handler returned nil, and nothing called ctx:finish"))))
}

// atEnd has something undone when the call ends, or now if it has.
func (t *toolCall) atEnd(undo func()) {
	t.mu.Lock()
	over := t.over
	t.undo = append(t.undo, undo)
	t.mu.Unlock()
	if over {
		undo()
	}
}

func (t *toolCall) end() {
	t.mu.Lock()
	t.over = true
	undo, feed := t.undo, t.feed
	t.mu.Unlock()
	for _, f := range undo {
		f()
	}
	if feed != nil {
		feed.Close()
	}
}

func (t *toolCall) convert(ctx context.Context, r *toolResult, written *tools.Watched) (tools.Result, error) {
	o, env := t.tool.o, t.use.Env()
	most := t.seat.s.Settings().Agent.MaxBytes
	if t.use.Depth > 0 {
		most = maxFullOutput
	}
	result := tools.Result{Text: o.capOutput(env.Secrets.Mask(valueOr(r.Output, r.Content)), most), Failed: r.Failed}
	for _, in := range r.Instructions[:min(len(r.Instructions), 20)] {
		result.Text += tools.FormatInstructions(in.Path, in.Content)
	}
	if r.WrittenPath != "" {
		written, _ = env.Watch(r.WrittenPath) // A path that means nothing here has no version to keep.
	}
	if written != nil && !r.Failed {
		result.Saw = written.Saw(ctx)
	}
	if changed, err := env.Watch(r.DiffPath); r.DiffPath != "" && err == nil {
		result.Diff = changed.Diff(r.DiffBefore, r.DiffAfter)
	}
	if r.Image != nil {
		data, err := base64.StdEncoding.DecodeString(r.Image.Data)
		block, imageErr := session.ImageBlock(data, r.Image.MediaType)
		if err = cmp.Or(err, imageErr); err != nil {
			return result, o.blame(fmt.Errorf("result.image: %w", err))
		}
		result.Image = block.Image
	}
	return result, nil
}

// capOutput cuts a flood. A plugin cuts its own output first, to the user's limit or to one of its own, and adds a note.
func (o *owner) capOutput(s string, most int) string {
	if t := o.rt.options[plainName(o.name)]; t != nil {
		own, _ := t.values["max_output_bytes"].(lua.LNumber)
		most = max(most, int(min(own, maxFullOutput)))
	}
	if len(s) <= most+most/8 {
		return s
	}
	return fmt.Sprintf("%s\n[Truncated: the plugin %s returned %d bytes, and the limit is %d.]", text.Head(s, most), o, len(s), most)
}

func (t *toolCall) limit(seconds float64) {
	limit := duration(seconds, time.Second)
	timer := time.AfterFunc(limit, func() { t.cancel(fmt.Errorf("%s %w after %v", t.tool.Name, errTimeout, limit)) })
	t.atEnd(func() { timer.Stop() })
}

// show makes a buffer the call's live output, in place of any before it.
func (t *toolCall) show(b *buffer) error {
	if t.errand == nil {
		return errNotRunning
	}
	t.hasBuffer = true
	t.mu.Lock()
	known := t.live == b
	t.live = b
	t.mu.Unlock()
	if !known {
		b.follow(func(line string) { t.print(b, line) })
	}
	return nil
}

func (t *toolCall) print(from *buffer, line string) {
	t.mu.Lock()
	live := t.live == from
	t.mu.Unlock()
	if live {
		t.progressLine(line + "\n")
	}
}

func (t *toolCall) ended() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.over
}

func (t *toolCall) progressLine(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return
	}
	if t.feed == nil {
		t.feed = output.NewFeed(t.progress)
	}
	t.feed.Add([]byte(t.seat.m.host.Secrets.Mask(line)))
}
