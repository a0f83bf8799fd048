// Package monitor runs commands in the background, and reports their matching
// lines and their exit, so that a model can wait without polling.
//
// It may import session, session/background, tools and internal.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"maki/internal/luapattern"
	"maki/session"
	"maki/session/background"
	"maki/tools"
	"maki/tools/output"
	"maki/tools/workspace"
)

const (
	maxMatches  = 200
	maxMonitors = 256
)

type monitor struct {
	background.Work
	s *session.Session

	mu      sync.Mutex // Keeps the count and the reports of the two streams in step.
	matches int
	full    atomic.Bool
}

// Extension adds monitors to a session.
func Extension(s *session.Session) session.Feature {
	board, f := background.New(s, "monitor", maxMonitors)
	f.Name, f.Tools = "monitor", []*tools.Tool{startTool(s, board), listTool(board), board.StopTool("Stop a monitor, with no exit report.")}
	return f
}

// run returns the monitor's exit report once all its lines are reported.
func (m *monitor) run(ctx context.Context, pattern *luapattern.Pattern) string {
	env := m.s.Env()
	stream := func(prefix string) *filter {
		f := &filter{ctx: ctx, pattern: pattern, done: &m.full, report: func(lines []string) { m.report(ctx, prefix, lines) }}
		f.cleaner = output.NewCleaner(env.Secrets, f.add)
		return f
	}
	stdout, stderr := stream("["+m.Label+"] "), stream("["+m.Label+"] stderr: ")
	exit, err := env.Workspace.Run(ctx, workspace.Command{Script: m.What, Dir: env.Dir.Real, Output: stdout, Errors: stderr})
	stdout.Close()
	stderr.Close()
	if errors.Is(err, workspace.ErrOutcomeUnknown) {
		return fmt.Sprintf("[%s] is gone: %v", m.Label, err)
	}
	if err != nil {
		return fmt.Sprintf("[%s] exited with 127 (it did not start: %v)", m.Label, err)
	}
	return fmt.Sprintf("[%s] exited with %d", m.Label, exit.Code)
}

func (m *monitor) report(ctx context.Context, prefix string, lines []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var reports []session.Report
	for _, line := range lines {
		m.matches++
		if m.matches <= maxMatches {
			reports = append(reports, session.Report{Text: prefix + line, Wake: m.Wake})
		} else if !m.full.Swap(true) {
			m.Remark.Store(new(" (past the line limit)"))
			reports = append(reports, session.Report{Text: fmt.Sprintf("[%s] reached the limit of %d matching lines; only its exit will be reported", m.Label, maxMatches)})
		}
	}
	if reports != nil && ctx.Err() == nil {
		m.s.Report(reports...)
	}
}
