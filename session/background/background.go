// Package background keeps a session's work that goes on after the call that
// started it: numbered, listed, stoppable, and accounted for after a restart.
//
// It may import session, tools and internal.
package background

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"maki/internal/text"
	"maki/session"
	"maki/tools"
)

// Board is the work of one kind in one session.
type Board struct {
	s     *session.Session
	noun  string // Its plural is the command's name, and the key in the log.
	limit int

	mu      sync.Mutex
	lastID  int
	running []*Work  // By id.
	notes   []string // For the model, at its next step.
}

// Work is one piece of it.
type Work struct {
	ID     int
	Label  string
	What   string // The command or the task.
	Wake   bool
	Remark atomic.Pointer[string] // For the list.

	stop  context.CancelFunc
	ended chan struct{}
}

// saved is what the log knows: enough to number on, and to say what a closed session lost.
type saved struct {
	LastID  int      `json:"last_id"`
	Running []string `json:"running,omitempty"` // Labels.
}

// New returns a board for up to limit pieces of work, and the feature that has its command.
func New(s *session.Session, noun string, limit int) (*Board, session.Feature) {
	b := &Board{s: s, noun: noun, limit: limit}
	return b, session.Feature{
		Commands: []session.Command{{Name: noun + "s", Description: "List or stop the background " + noun + "s", Hint: "[stop <id|all>]", Run: b.command}},
		Open:     b.open,
		Brief:    b.brief,
	}
}

// open tells the model of the work that ended with the session's last process.
func (b *Board) open() error {
	var last saved
	if err := b.s.Saved(b.noun+"s", &last); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID = last.LastID
	if last.Running != nil {
		var reports []session.Report
		for _, label := range last.Running {
			reports = append(reports, session.Report{Text: "[" + label + "] is gone: this " + b.noun + " was stopped when the session closed, and will report no more"})
		}
		b.save(reports...)
	}
	return nil
}

// save records what is running, with the reports of what no longer is.
func (b *Board) save(reports ...session.Report) {
	state := saved{LastID: b.lastID}
	for _, w := range b.running {
		state.Running = append(state.Running, w.Label)
	}
	b.s.SaveAndReport(b.noun+"s", state, reports...)
}

// Start numbers some work, labels it if need be, and runs it. What run returns
// is its last report, unless it has been stopped.
func (b *Board) Start(w *Work, run func(context.Context) string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.running) == b.limit {
		return fmt.Errorf("%d %ss are running, which is the limit; stop one first", b.limit, b.noun)
	}
	b.lastID++
	w.ID = b.lastID
	w.Label = cmp.Or(w.Label, fmt.Sprint(b.noun, " ", w.ID))
	w.ended = make(chan struct{})
	b.running = append(b.running, w)
	b.save()

	withdraw := func() {}
	if w.Wake {
		withdraw = b.s.Expect(text.Code(w.Label))
	}
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	b.s.Go(func(session context.Context) {
		defer close(w.ended)
		defer withdraw()
		defer stop()
		defer context.AfterFunc(session, stop)()
		last := run(ctx)
		// When the session closes, the log keeps it as running, for open to find.
		if session.Err() == nil {
			b.finish(w, last)
		}
	})
	return nil
}

// Next tells the model what follows the start of some work.
func (b *Board) Next(w *Work) string {
	if w.Wake && b.s.Wakes() {
		return "If you have nothing else to do, end your turn: you will be resumed when it reports."
	}
	return "Its reports will wait for your next turn."
}

func (b *Board) finish(w *Work, report string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.running, w); i >= 0 {
		b.running = slices.Delete(b.running, i, i+1)
		b.save(session.Report{Text: report, Wake: w.Wake})
	}
}

// stop ends the work that matches, with no last report, and returns it.
func (b *Board) stop(match func(*Work) bool) (stopped []*Work) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = slices.DeleteFunc(b.running, func(w *Work) bool {
		if !match(w) {
			return false
		}
		w.stop()
		stopped = append(stopped, w)
		return true
	})
	if stopped != nil {
		b.save()
	}
	return stopped
}

// List describes what is running.
func (b *Board) List() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var lines []string
	for _, w := range b.running {
		line := fmt.Sprintf("- %d [%s] %s", w.ID, w.Label, text.Code(text.Line(w.What, 300)))
		if remark := w.Remark.Load(); remark != nil {
			line += *remark
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), "no "+b.noun+"s running")
}

func (b *Board) command(inv *session.Invocation) (string, error) {
	words := strings.Fields(strings.ToLower(inv.Args))
	if len(words) == 0 {
		return b.List(), nil
	}
	if len(words) != 2 || words[0] != "stop" {
		return "", session.Invalid("use `/%ss` to list them, and `/%[1]ss stop <id|all>` to stop them.", b.noun)
	}
	all := words[1] == "all"
	stopped := b.stop(func(w *Work) bool { return all || strconv.Itoa(w.ID) == words[1] })
	if stopped == nil && !all {
		return "", session.Invalid("there is no running %s with the id %s; `/%[1]ss` lists them.", b.noun, text.Code(text.Line(words[1], 40)))
	}
	if stopped == nil {
		return b.List(), nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, w := range stopped {
		b.notes = append(b.notes, fmt.Sprintf("The user has stopped %s %d (%q). It will report no more.", b.noun, w.ID, w.Label))
	}
	inv.Defer(func(context.Context) (string, error) { // A process may take a second to die.
		var lines []string
		for _, w := range stopped {
			lines = append(lines, b.awaitStop(w))
		}
		return strings.Join(lines, "  \n"), nil
	})
	return "", nil
}

// awaitStop waits until some stopped work is gone, and says so.
func (b *Board) awaitStop(w *Work) string {
	<-w.ended
	return fmt.Sprintf("Stopped %s %d [%s].", b.noun, w.ID, w.Label)
}

func (b *Board) brief(context.Context) (note string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.notes != nil {
		note, b.notes = session.Note(strings.Join(b.notes, "\n")), nil
	}
	return note
}

type stopInput struct {
	ID int `json:"id"`
}

// StopTool returns the tool with which the model stops a piece of the work.
func (b *Board) StopTool(description string) *tools.Tool {
	return tools.Define(tools.Tool{Name: b.noun + "_stop", Kind: tools.Other, Audience: tools.Main}, description,
		func(_ *tools.Env, in stopInput) (*tools.Call, error) {
			run := func(context.Context, func(string)) (tools.Result, error) {
				stopped := b.stop(func(w *Work) bool { return w.ID == in.ID })
				if stopped == nil {
					return tools.Result{}, fmt.Errorf("there is no running %s with the id %d", b.noun, in.ID)
				}
				return tools.Result{Text: b.awaitStop(stopped[0])}, nil
			}
			return &tools.Call{View: tools.View{Title: fmt.Sprint("Stop ", b.noun, " ", in.ID)}, Run: run}, nil
		})
}
