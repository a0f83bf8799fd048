package session

import (
	"context"
	"slices"
	"sync"

	"maki/providers"
)

// mailbox decides which run takes each input, and when one may start or end.
// Its lock is never held while anything blocks, so Cancel always gets through.
// Reports wait in the session's state, as they are saved; here they only nudge.
type mailbox struct {
	mu     sync.Mutex
	runs   []*run                                 // The one under way, then any that wait for it to clean up.
	muted  bool                                   // Work was stopped, so no report may start more until the user does.
	asides map[context.Context]context.CancelFunc // Slow commands under way.
	woken  int                                    // Requests made in woken runs since the user last started one.
}

// run is a stretch of work, from a prompt to its answer. Prompts that arrive
// meanwhile join it, and are answered with it.
type run struct {
	ctx    context.Context
	cancel context.CancelFunc
	after  <-chan struct{} // The end of the run before it, if any.
	ended  chan struct{}
	nudged chan struct{} // Something has changed that it should look at.
	woken  bool          // A report started it, with no prompt open.

	// Guarded by the mailbox's lock.
	prompts [][]Block
	waiters []func(Outcome)
	halted  bool // It is to make no more requests, unless for a prompt that comes later.
	sealed  bool // It takes nothing more.

	// The runner's own.
	model    string // The chosen one, once a reply has come.
	requests int
}

type runKey struct{}

// runOf returns the run that a context belongs to, or nil.
func runOf(ctx context.Context) *run {
	r, _ := ctx.Value(runKey{}).(*run)
	return r
}

// SameRun reports whether two contexts belong to one run.
func SameRun(a, b context.Context) bool { return runOf(a) == runOf(b) }

func (r *run) nudge() {
	select {
	case r.nudged <- struct{}{}:
	default:
	}
}

// current returns the run that still takes input, if there is one.
func (m *mailbox) current() *run {
	if n := len(m.runs); n > 0 && !m.runs[n-1].sealed && m.runs[n-1].ctx.Err() == nil {
		return m.runs[n-1]
	}
	return nil
}

func (m *mailbox) add(ctx context.Context, woken bool) *run {
	r := &run{ended: make(chan struct{}), nudged: make(chan struct{}, 1), woken: woken}
	r.ctx, r.cancel = context.WithCancel(context.WithValue(ctx, runKey{}, r))
	if n := len(m.runs); n > 0 {
		r.after = m.runs[n-1].ended
	}
	m.runs = append(m.runs, r)
	return r
}

// entry is what the user asks of the mailbox.
type entry struct {
	prompt   []Block       // May be nil, for a command that starts work.
	joined   func(Outcome) // If set, it waits for the run under way.
	started  func(Outcome) // It waits for a new run.
	joinOnly bool
}

// post adds an entry to the run under way, or else to a new one, which the
// caller must start. A woken run gives way. The run is nil if there was none to join.
func (m *mailbox) post(ctx context.Context, e entry) (r *run, isNew bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r = m.current()
	isNew = r == nil || r.woken
	if isNew && e.joinOnly {
		return nil, false
	}
	waiter := e.joined
	if isNew {
		if r != nil {
			r.cancel()
		}
		r, waiter = m.add(ctx, false), e.started
	}
	if e.prompt != nil {
		r.prompts = append(r.prompts, e.prompt)
	}
	if waiter != nil {
		r.waiters = append(r.waiters, waiter)
	}
	m.muted, m.woken = false, 0
	r.halted = false
	r.nudge()
	return r, isNew
}

// nudge tells the run under way of a change. If there is none and wake is set,
// it returns a new one, which the caller must start.
func (m *mailbox) nudge(ctx context.Context, wake bool) (started *run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.current(); r != nil {
		r.nudge()
	} else if wake && !m.muted && ctx.Err() == nil {
		return m.add(ctx, true)
	}
	return nil
}

// take removes a run's prompts.
func (m *mailbox) take(r *run) (prompts [][]Block) {
	m.mu.Lock()
	defer m.mu.Unlock()
	prompts, r.prompts = r.prompts, nil
	return prompts
}

// peek returns the prompts that a run has yet to take, as a model would read them.
func (m *mailbox) peek(r *run) (parts []providers.Part) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range slices.Concat(r.prompts...) {
		parts = append(parts, b.part())
	}
	return parts
}

func (m *mailbox) underWay() *run {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.current()
}

// await waits for the runs so far to end.
func (m *mailbox) await() {
	m.mu.Lock()
	runs := slices.Clone(m.runs)
	m.mu.Unlock()
	for _, r := range runs {
		<-r.ended
	}
}

// beginAside notes how to cancel a slow command.
func (m *mailbox) beginAside(ctx context.Context, cancel context.CancelFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.asides == nil {
		m.asides = map[context.Context]context.CancelFunc{}
	}
	m.asides[ctx] = cancel
}

func (m *mailbox) endAside(ctx context.Context) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.asides, ctx)
}

// look reports whether a run has prompts to take, and whether it must stop.
func (m *mailbox) look(r *run) (prompted, halted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return r.prompts != nil, r.halted
}

// halt stops a run. If gently is set, it does not stop one that has a prompt to serve.
func (m *mailbox) halt(r *run, gently bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if gently && r.prompts != nil {
		return
	}
	r.halted = true
	if r == m.current() {
		m.muted = true
	}
	r.nudge()
}

// countWoken notes a request of a woken run, and returns how many there have been.
func (m *mailbox) countWoken() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.woken++
	return m.woken
}

// seal closes a run that has nothing left to do, unless it has been nudged since it last looked.
func (m *mailbox) seal(r *run) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.sealed = len(r.nudged) == 0
	return r.sealed
}

// abandon closes a run whatever it has left to do. If that was not done, and
// the user has not since started another, reports must not carry it on.
func (m *mailbox) abandon(r *run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !r.sealed && r == m.runs[len(m.runs)-1] {
		m.muted = true
	}
	r.sealed = true
}

// end answers a sealed run's prompts, and lets the next run begin.
func (m *mailbox) end(r *run, outcome Outcome) {
	r.cancel()
	for _, done := range r.waiters {
		done(outcome)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.runs = slices.DeleteFunc(m.runs, func(other *run) bool { return other == r })
	close(r.ended)
}

func (m *mailbox) cancel() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.muted = true
	for _, r := range m.runs {
		r.cancel()
	}
	for _, cancel := range m.asides {
		cancel()
	}
}

func (m *mailbox) occupied() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.current() != nil || len(m.asides) > 0
}

// BetweenRuns returns a context for Consult when no run is under way.
func BetweenRuns(ctx context.Context) context.Context {
	return context.WithValue(ctx, runKey{}, new(run))
}
