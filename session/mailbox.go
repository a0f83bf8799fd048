package session

import (
	"context"
	"slices"
	"sync"
)

// mailbox holds what waits for the model, and the runs that will deliver it.
// Its lock is never held while anything blocks, so Cancel always gets through.
type mailbox struct {
	mu     sync.Mutex
	inputs []input
	runs   []*run // The one under way, then any that wait for it to clean up.
}

// input is a message for the model.
type input struct {
	blocks []Block
	run    *run // The run that must take it.
}

// run is a stretch of foreground work, from a prompt to its answer. Prompts
// that arrive meanwhile join it, and are answered with it.
type run struct {
	ctx     context.Context
	cancel  context.CancelFunc
	after   <-chan struct{} // The end of the run before it, if any.
	ended   chan struct{}
	waiters []func(Outcome)
	sealed  bool // It takes no more prompts.
}

// post adds a prompt to the run that is under way, or else to a new one, which it returns.
func (m *mailbox) post(ctx context.Context, in input, done func(Outcome)) (started *run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var last *run
	if len(m.runs) > 0 {
		last = m.runs[len(m.runs)-1]
	}
	if last == nil || last.sealed || last.ctx.Err() != nil {
		started = &run{ended: make(chan struct{})}
		started.ctx, started.cancel = context.WithCancel(ctx)
		if last != nil {
			started.after = last.ended
		}
		last, m.runs = started, append(m.runs, started)
	}
	in.run, last.waiters = last, append(last.waiters, done)
	m.inputs = append(m.inputs, in)
	return started
}

// take removes the inputs that are due in a run.
func (m *mailbox) take(r *run) (due []input) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inputs = slices.DeleteFunc(m.inputs, func(in input) bool {
		if in.run == r {
			due = append(due, in)
		}
		return in.run == r
	})
	return due
}

// seal closes a run to prompts, unless one is waiting for it and force is not set.
func (m *mailbox) seal(r *run, force bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.sealed = force || !slices.ContainsFunc(m.inputs, func(in input) bool { return in.run == r })
	return r.sealed
}

// end answers a sealed run's prompts, and lets the next run begin.
func (m *mailbox) end(r *run, outcome Outcome) {
	for _, done := range r.waiters {
		done(outcome)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.runs = slices.DeleteFunc(m.runs, func(other *run) bool { return other == r })
	r.cancel()
	close(r.ended)
}

func (m *mailbox) cancel() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.runs {
		r.cancel()
	}
}
