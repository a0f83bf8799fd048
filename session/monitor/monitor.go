// Package monitor runs commands in the background, and reports their matching
// lines and their exit, so that a model can wait without polling.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"maki/internal/luapattern"
	"maki/internal/text"
	"maki/session"
	"maki/tools"
	"maki/tools/output"
	"maki/tools/workspace"
)

const (
	maxMatches  = 200
	maxMonitors = 256
	savedKey    = "monitors"
)

// saved is what the log knows: enough to number on, and to say what a closed session lost.
type saved struct {
	LastID  int      `json:"last_id"`
	Running []string `json:"running,omitempty"` // Labels.
}

// watcher is the feature in one session.
type watcher struct {
	s *session.Session

	mu       sync.Mutex
	lastID   int
	monitors []*monitor // By id.
	notes    []string   // For the model, at its next step.
}

type monitor struct {
	id             int
	label, command string
	wake           bool
	stop           context.CancelFunc
	ended          chan struct{}

	mu      sync.Mutex // Keeps the count and the reports of the two streams in step.
	matches int
	full    atomic.Bool
}

// Extension adds monitors to a session.
func Extension(s *session.Session) session.Feature {
	w := &watcher{s: s}
	return session.Feature{
		Name:     "monitor",
		Tools:    []*tools.Tool{startTool(w), listTool(w), stopTool(w)},
		Commands: []session.Command{{Name: "monitors", Description: "List or stop the background monitors", Hint: "[stop <id|all>]", Run: w.command}},
		Open:     w.open,
		Brief:    w.brief,
	}
}

// open tells the model of the monitors that ended with the session's last process.
func (w *watcher) open() error {
	var last saved
	if err := w.s.Saved(savedKey, &last); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lastID = last.LastID; last.Running != nil {
		var reports []session.Report
		for _, label := range last.Running {
			reports = append(reports, session.Report{Text: "[" + label + "] is gone: this monitor was stopped when the session closed, and will report no more"})
		}
		w.s.Report(reports...)
		w.save()
	}
	return nil
}

func (w *watcher) save() {
	state := saved{LastID: w.lastID}
	for _, m := range w.monitors {
		state.Running = append(state.Running, m.label)
	}
	w.s.ShowFailure(session.Outcome{Err: w.s.Save(savedKey, state)})
}

func (w *watcher) start(cmd workspace.Command, label string, pattern *luapattern.Pattern, wake bool) (*monitor, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.monitors) == maxMonitors {
		return nil, fmt.Errorf("%d monitors are running, which is the limit; stop one first", maxMonitors)
	}
	w.lastID++
	m := &monitor{id: w.lastID, label: cmp.Or(label, fmt.Sprint("monitor ", w.lastID)), command: cmd.Script, wake: wake, ended: make(chan struct{})}
	w.monitors = append(w.monitors, m)
	w.save()

	withdraw := func() {}
	if wake {
		withdraw = w.s.Expect(text.Code(m.label))
	}
	ctx, stop := context.WithCancel(context.Background())
	m.stop = stop
	w.s.Go(func(session context.Context) {
		defer close(m.ended)
		defer withdraw()
		defer stop()
		defer context.AfterFunc(session, stop)()
		last := w.run(ctx, m, cmd, pattern)
		// When the session closes, the log keeps it as running, for open to find.
		if session.Err() == nil {
			w.finish(m, last)
		}
	})
	return m, nil
}

// run returns the monitor's exit report once all its lines are reported.
func (w *watcher) run(ctx context.Context, m *monitor, cmd workspace.Command, pattern *luapattern.Pattern) string {
	env := w.s.Env()
	stream := func(prefix string) *filter {
		f := &filter{ctx: ctx, pattern: pattern, done: &m.full, report: func(lines []string) { w.report(ctx, m, prefix, lines) }}
		f.cleaner = output.NewCleaner(env.Secrets, f.add)
		return f
	}
	stdout, stderr := stream("["+m.label+"] "), stream("["+m.label+"] stderr: ")
	cmd.Output, cmd.Errors = stdout, stderr
	exit, err := env.Workspace.Run(ctx, cmd)
	stdout.Close()
	stderr.Close()
	if errors.Is(err, workspace.ErrOutcomeUnknown) {
		return fmt.Sprintf("[%s] is gone: %v", m.label, err)
	} else if err != nil {
		return fmt.Sprintf("[%s] exited with 127 (it did not start: %v)", m.label, err)
	}
	return fmt.Sprintf("[%s] exited with %d", m.label, exit.Code)
}

func (w *watcher) report(ctx context.Context, m *monitor, prefix string, lines []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var reports []session.Report
	for _, line := range lines {
		if m.matches++; m.matches <= maxMatches {
			reports = append(reports, session.Report{Text: prefix + line, Wake: m.wake})
		} else if !m.full.Swap(true) {
			reports = append(reports, session.Report{Text: fmt.Sprintf("[%s] reached the limit of %d matching lines; only its exit will be reported", m.label, maxMatches)})
		}
	}
	if reports != nil && ctx.Err() == nil {
		w.s.Report(reports...)
	}
}

// finish reports a monitor's exit, unless it has been stopped.
func (w *watcher) finish(m *monitor, report string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.Index(w.monitors, m); i >= 0 {
		w.monitors = slices.Delete(w.monitors, i, i+1)
		w.s.Report(session.Report{Text: report, Wake: m.wake})
		w.save()
	}
}

// stop ends the monitors that match, with no exit report, and returns them.
func (w *watcher) stop(match func(*monitor) bool) (stopped []*monitor) {
	w.mu.Lock()
	w.monitors = slices.DeleteFunc(w.monitors, func(m *monitor) bool {
		if match(m) {
			m.stop()
			stopped = append(stopped, m)
		}
		return match(m)
	})
	if stopped != nil {
		w.save()
	}
	w.mu.Unlock()
	return stopped
}

func (w *watcher) list() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var lines []string
	for _, m := range w.monitors {
		line := fmt.Sprintf("- %d [%s] %s", m.id, m.label, text.Code(text.Line(m.command, 300)))
		if m.full.Load() {
			line += " (past the line limit)"
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), noMonitors)
}

const noMonitors = "no monitors running"

// command is /monitors.
func (w *watcher) command(inv *session.Invocation) (string, error) {
	words := strings.Fields(strings.ToLower(inv.Args))
	if len(words) == 0 {
		return w.list(), nil
	}
	if len(words) != 2 || words[0] != "stop" {
		return "", session.Invalid("use `/monitors` to list them, and `/monitors stop <id|all>` to stop them.")
	}
	all := words[1] == "all"
	stopped := w.stop(func(m *monitor) bool { return all || strconv.Itoa(m.id) == words[1] })
	for _, m := range stopped {
		w.tell(fmt.Sprintf("The user has stopped monitor %d (%q). It will report no more.", m.id, m.label))
	}
	if stopped == nil && !all {
		return "", session.Invalid("there is no running monitor with the id %s; `/monitors` lists them.", text.Code(text.Line(words[1], 40)))
	}
	if stopped == nil {
		return noMonitors, nil
	}
	inv.Defer(func(context.Context) (string, error) { // A process may take a second to die.
		var lines []string
		for _, m := range stopped {
			lines = append(lines, m.awaitStop())
		}
		return strings.Join(lines, "  \n"), nil
	})
	return "", nil
}

// awaitStop waits until a stopped monitor's processes are gone, and says so.
func (m *monitor) awaitStop() string {
	<-m.ended
	return fmt.Sprintf("Stopped monitor %d [%s].", m.id, m.label)
}

// tell keeps a note for the model's next step.
func (w *watcher) tell(note string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.notes = append(w.notes, note)
}

func (w *watcher) brief(context.Context) (note string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.notes != nil {
		note, w.notes = session.Note(strings.Join(w.notes, "\n")), nil
	}
	return note
}
