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

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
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

func toolContextAPI() topic {
	ignored := func(*toolCall, ...lua.LValue) {}
	return topic{"A tool's ctx", "", []*function{
		def("Ctx:session_id()", func(t *toolCall) string { return t.seat.s.ID }, "The session of the call."),
		def("Ctx:task_id()", func(t *toolCall) string { return cmp.Or(t.about().Task, "main") }, "`main`, or the subagent that made the call."),
		def("Ctx:tool_use_id()", func(t *toolCall) *string { return nonEmpty(t.about().ID) }, "The id of the call."),
		def("Ctx:audience()", (*toolCall).audience, "`main`, `research_sub` or `general_sub`."),
		def("Ctx:workflow()", func(*toolCall) bool { return false }, "Always false."),
		def("Ctx:finish(result)", (*toolCall).finish, "Ends the call with a result. It throws if called twice."),
		def("Ctx:set_deadline(seconds, opts?)", (*toolCall).setDeadline, "Has the call time out. It throws if called twice."),
		def("Ctx:cancelled()", func(t *toolCall) bool { return t.errand != nil && t.failure() != nil }, "Whether the call has been cancelled or has timed out."),
		def("Ctx:config(key?, default?)", (*toolCall).config, "The agent table of maki.setup, or one of its values."),
		def("Ctx:tool_output_lines()", func(_ *toolCall, c *call) map[string]int { return c.rt.outputLines }, "`ui.tool_output_lines` of maki.setup."),
		def("Ctx:output_mode()", (*toolCall).outputMode, "`compact` if a model gets the result, `full` if code does."),
		def("Ctx:live_buf(buf)", (*toolCall).show, "Shows a buffer's lines to the user as they come."),
		def("Ctx:record_read(path)", (*toolCall).recordRead, "Notes that the model has seen a file as it is now.").waits(),
		def("Ctx:check_before_edit(path)", (*toolCall).checkBeforeEdit, "Fails if the file has changed since the model saw it.").waits(),
		def("Ctx:can_write(path)", (*toolCall).canWrite, "Whether plan mode and the deny rules let a file be written.").waits(),
		def("Ctx:load_instructions(dir)", (*toolCall).loadInstructions, "The instruction files down to a folder that the model has not had yet. It needs fs_read.").waits(),
		def("Ctx:is_instruction_file(name)", func(_ *toolCall, name string) bool { return tools.IsInstructionFile(name) }, "Whether a file is named as AGENTS.md and its like are."),
		def("Ctx:backgrounded()", func(*toolCall) bool { return false }, "Always false."),
		def("Ctx:on_background(...)", ignored, "Has no effect."), def("Ctx:state(...)", ignored, "Has no effect."), def("Ctx:restore_reason(...)", ignored, "Has no effect."),
		def("Ctx:set_movable(...)", ignored, "Has no effect."), def("Ctx:set_parts(...)", ignored, "Has no effect."), def("Ctx:report_part(...)", ignored, "Has no effect."),
	}}
}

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
	case len(results) > 1 && results[1] != lua.LNil:
		t.settle(&toolResult{Content: textOf(results[1]), Failed: true})
	}
	return nil
}

func (t *toolCall) take(value lua.LValue) error {
	r := new(toolResult)
	if value.Type() == lua.LTTable {
		if err := bind.Decode(value, r); err != nil {
			return bind.Under("result", err)
		} else if r.Output == nil && value.(*lua.LTable).RawGetString("content") == lua.LNil && r.Image == nil {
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
			patience, cancel := context.WithTimeout(context.Background(), unwindLimit)
			defer cancel()
			_ = await(patience, unwound)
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
	o, env, most := t.tool.o, t.use.Env(), t.seat.s.Settings().Agent.MaxBytes
	if t.use.Depth > 0 {
		most = maxFullOutput
	}
	result := tools.Result{Text: o.bound(env.Secrets.Mask(*cmp.Or(r.Output, &r.Content)), most), Failed: r.Failed}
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

// bound cuts a flood. A plugin cuts its own output first, to the user's limit or to one of its own, and adds a note.
func (o *owner) bound(s string, most int) string {
	if t := o.rt.options[plainName(o.name)]; t != nil {
		own, _ := t.values["max_output_bytes"].(lua.LNumber)
		most = max(most, int(min(own, maxFullOutput)))
	}
	if len(s) <= most+most/8 {
		return s
	}
	return fmt.Sprintf("%s\n[Truncated: the plugin %s returned %d bytes, and the limit is %d.]", text.Head(s, most), o, len(s), most)
}

func (t *toolCall) finish(value lua.LValue) error {
	if t.errand == nil {
		return errNotRunning
	} else if t.finishCalled {
		return misusef("it has been called already")
	}
	if err := t.take(value); err != nil {
		return misuse{err}
	}
	t.finishCalled = true
	return nil
}

type deadlineOptions struct {
	Expire string `lua:"expire" oneof:"timeout background"`
}

func (t *toolCall) setDeadline(seconds float64, _ deadlineOptions) error {
	if t.errand == nil {
		return errNotRunning
	} else if t.deadlineSet {
		return misusef("it has been called already")
	}
	t.deadlineSet = true
	t.limit(seconds)
	return nil
}

func (t *toolCall) limit(seconds float64) {
	limit := duration(seconds, time.Second)
	timer := time.AfterFunc(limit, func() { t.cancel(fmt.Errorf("%s %w after %v", t.tool.Name, errTimeout, limit)) })
	t.atEnd(func() { timer.Stop() })
}

// duration takes any number that Lua has, math.huge too.
func duration(n float64, unit time.Duration) time.Duration {
	const longest = 1 << 62
	return time.Duration(max(0, min(n*float64(unit), longest)))
}

func (t *toolCall) about() *session.Use { return cmp.Or(t.use, &session.Use{Audience: tools.Main}) }

func (t *toolCall) audience() string {
	return map[tools.Audience]string{tools.Main: "main", tools.General: "general_sub", tools.Research: "research_sub"}[t.about().Audience]
}

func (t *toolCall) outputMode() string {
	if t.about().Depth > 0 && !t.use.Compact {
		return "full"
	}
	return "compact"
}

func (t *toolCall) config(c *call, key string, fallback lua.LValue) lua.LValue {
	agent := t.seat.s.Settings().Agent
	all := c.encode(agent).(*lua.LTable)
	all.RawSetString("compaction_buffer", lua.LString(fmt.Sprintf("%d%%", cmp.Or(agent.CompactionBuffer.Percent, config.DefaultBufferPercent))))
	if tokens := agent.CompactionBuffer.Tokens; tokens > 0 {
		all.RawSetString("compaction_buffer", lua.LNumber(tokens))
	}
	if value := all.RawGetString(key); key == "" {
		return all
	} else if value != lua.LNil && value != lua.LString("") {
		return value
	}
	return fallback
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

func (t *toolCall) watch(path string) (*tools.Watched, error) {
	if t.use == nil {
		return nil, errNotRunning
	}
	return t.use.Env().Watch(path)
}

func (t *toolCall) recordRead(c *call, path string) error {
	file, err := t.watch(path)
	if err == nil {
		t.use.Env().Remember(file.Saw(c.ctx))
	}
	return err
}

func (t *toolCall) checkBeforeEdit(c *call, path string) error {
	file, err := t.watch(path)
	if err != nil {
		return err
	}
	return file.Check(c.ctx)
}

func (t *toolCall) canWrite(path string) bool {
	file, err := t.watch(path)
	return err == nil && t.seat.s.Forbids("write", &tools.Call{Needs: []tools.Need{{Action: tools.Write, Path: file.Path}}}) == nil
}

func (t *toolCall) loadInstructions(c *call, dir string) ([]tools.Instruction, error) {
	if t.tool == nil {
		return nil, errNotRunning
	} else if err := t.tool.o.may(pack.FSRead); err != nil {
		return nil, err
	}
	folder, err := t.watch(dir)
	if err != nil {
		return nil, err
	}
	return folder.Instructions(c.ctx), nil
}
