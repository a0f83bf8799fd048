package luaplugins

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/vm"
	"maki/session"
)

const (
	// abandonAfter is how long Lua may go on once its work is cancelled.
	abandonAfter = 5 * time.Second
	maxTasks     = 10_000 // Of one owner, at once.
	maxUnsent    = 1000   // Messages of one task between two waits.
	maxDepth     = 50     // Of events, slots and commands within each other.
)

// Why an errand's context ends, beside a cancel.
var (
	errDone    = errors.New("done")
	errTimeout = errors.New("timed out")
	errStopped = errors.New("stopped")
)

// errand is one callback into Lua, and the tasks and jobs that it starts. Its
// context ends with errDone once all those have ended.
type errand struct {
	rt     *runtime
	ctx    context.Context
	cancel context.CancelCauseFunc
	unlink func() bool

	// Set before its first task.
	seat    *seat               // The session that caused it, if one did.
	command *session.Invocation // The command that it answers.
	tool    *toolCall           // The call that it serves.
	patron  *errand             // The command or TurnEnd listener that gives it a grace.
	// nextRun returns the run in which a command or a TurnEnd listener may have a turn, or nil if it is too late.
	nextRun func() context.Context
	// For a provider's hook.
	inProvider bool
	origin     string // Its base URL, if the user has set that.

	mu       sync.Mutex
	pending  int
	onCancel []func(reason string)
	unwound  chan struct{} // If there are any, closed once they have run.
}

// errand returns one that ends with ctx or the runtime, and that the caller must release.
func (rt *runtime) errand(ctx context.Context, st *seat) *errand {
	e := &errand{rt: rt, seat: st, pending: 1}
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	e.unlink = context.AfterFunc(rt.ctx, func() { e.cancel(errUnloaded) })
	return e
}

// errand returns one that lasts as long as the owner does.
func (o *owner) errand(st *seat) *errand { return o.rt.errand(o.ctx, st) }

// errandFor returns one that a caller can cancel until it lets go. What the
// errand has started then goes on, though the caller's context ends.
func (rt *runtime) errandFor(caller context.Context, st *seat) (e *errand, letGo func() bool) {
	e = rt.errand(context.WithoutCancel(caller), st)
	return e, context.AfterFunc(caller, func() { e.cancel(context.Canceled) })
}

func (e *errand) hold() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pending++
}

func (e *errand) release() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pending--
	if e.pending == 0 {
		e.cancel(errDone)
		e.unlink()
	}
}

// failure returns why the errand was cut short, or nil.
func (e *errand) failure() error {
	if cause := context.Cause(e.ctx); !errors.Is(cause, errDone) {
		return cause
	}
	return nil
}

// whenCancelled has a function called if the errand is cut short.
func (e *errand) whenCancelled(hook func(reason string)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.onCancel = append(e.onCancel, hook)
	if e.unwound != nil {
		return
	}
	e.unwound = make(chan struct{})
	context.AfterFunc(e.ctx, func() {
		defer close(e.unwound)
		e.mu.Lock()
		hooks := e.onCancel
		e.mu.Unlock()
		if cause := e.failure(); cause != nil {
			for _, hook := range hooks {
				hook(reasonOf(cause))
			}
		}
	})
}

func reasonOf(cause error) string {
	switch {
	case errors.Is(cause, errTimeout):
		return "timeout"
	case errors.Is(cause, errStopped), errors.Is(cause, errUnloaded):
		return "stopped"
	}
	return "cancelled"
}

// task is one Lua thread at work. Only its own goroutine uses it.
type task struct {
	*errand
	ctx context.Context // The errand's, or a shorter one.
	job *job            // Whose callback it is.

	// A session may be slow to take what it is told, so that waits for the VM's
	// lock to be let go. Turns start last, after the messages that announce them.
	unsent, starts []func()
	due            []session.Report // For one of starts.
	changed        bool             // It has registered something that sessions show.
	atEnd          []func()
	permits        []*permit
	notifying      bool
	depth, hooks   int // Of nesting, and of on_cancel functions.
}

type taskKey struct{}

// do runs Lua for an owner, as a task of the errand, on this goroutine.
func (e *errand) do(ctx context.Context, o *owner, fn func(*call) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	t := &task{errand: e, ctx: ctx}
	patient, abandon := context.WithCancelCause(context.WithValue(context.Background(), taskKey{}, t))
	defer abandon(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(abandonAfter, func() { abandon(context.Cause(ctx)) }) })()
	err := e.rt.vm().Do(patient, func(l *lua.LState) error { return fn(&call{l, o, t}) })
	if errors.Is(err, vm.ErrClosed) {
		e.cancel(errUnloaded) // It is on its way, but the caller is to see it now.
	}
	t.flush()
	if err != nil {
		for _, p := range t.permits {
			p.giveBack()
		}
	}
	for _, work := range t.atEnd {
		work()
	}
	return err
}

// doWithin is do with a limit on the task's time.
func (e *errand) doWithin(o *owner, limit time.Duration, fn func(*call) error) error {
	ctx, cancel := context.WithTimeoutCause(e.ctx, limit, fmt.Errorf("%w after %v", errTimeout, limit))
	defer cancel()
	return e.do(ctx, o, fn)
}

func (t *task) flush() {
	if t.changed {
		t.changed = false
		t.rt.changed()
	}
	for _, send := range t.unsent {
		send()
	}
	t.unsent = nil
	for _, start := range t.starts {
		start()
	}
	t.starts = nil
}

// later has something sent as soon as the task waits or ends.
func (t *task) later(send func()) error {
	if len(t.unsent)+len(t.starts) >= maxUnsent {
		return misuse{fmt.Errorf("stopped for a flood of more than %d messages", maxUnsent)}
	}
	t.unsent = append(t.unsent, send)
	return nil
}

// fail tells the user of an error that no Lua is waiting for.
func (e *errand) fail(o *owner, err error) {
	switch {
	case err == nil, e.failure() != nil:
	case e.seat != nil:
		e.seat.warn(o.blame(err).Error())
	default:
		e.rt.complain(o.blame(err).Error())
	}
}

// spawn starts a task of an errand. Tasks begin in the order in which they are spawned.
func (c *call) spawn(e *errand, run func(begun func())) error {
	o := c.o
	if o.tasks.Add(1) > maxTasks {
		o.tasks.Add(-1)
		return misuse{fmt.Errorf("stopped for a flood of more than %d tasks", maxTasks)}
	}
	before, mine := c.rt.lastStart, make(chan struct{})
	c.rt.lastStart = mine
	begun := sync.OnceFunc(func() { close(mine) })
	e.hold()
	go func() {
		defer e.release()
		defer o.tasks.Add(-1)
		defer begun()
		if before != nil {
			<-before
		}
		run(begun)
	}()
	return nil
}

// unwind gives a function a moment, though the errand has been cut short.
func (e *errand) unwind(o *owner, fn *lua.LFunction, args ...any) {
	ctx, cancel := context.WithTimeout(o.ctx, quickLimit)
	defer cancel()
	_ = e.do(ctx, o, func(c *call) error { // There is nobody left to tell.
		_, err := c.invoke(fn, args...)
		return err
	})
}

// callBack calls a function of the owner's that nothing depends on, for a while.
func (o *owner) callBack(st *seat, fn any, args ...any) {
	e := o.errand(st)
	defer e.release()
	e.fail(o, e.doWithin(o, listenerPatience, func(c *call) error {
		_, err := c.invoke(c.encode(fn), args...)
		return err
	}))
}
