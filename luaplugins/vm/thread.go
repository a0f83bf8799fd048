package vm

import (
	"time"

	lua "github.com/yuin/gopher-lua"
)

// maxSpare is how many idle threads a VM keeps.
const maxSpare = 32

// A strand is what the threads on one goroutine share.
type strand struct {
	task      *task      // For a coroutine, whichever resumed it last.
	coroutine *coroutine // Nil on the task's own goroutine.
}

// A thread is a Lua stack. Each task, coroutine and protected call has its own,
// because an error closes the upvalues of every frame on the stack that raised it,
// even those that outlive the error. A thread that failed is never used again.
//
// It is also its state's context, which gopher-lua consults before every instruction.
type thread struct {
	*strand
	state  *lua.LState
	caller *thread // Whose protected call this is.
	depth  int     // Of the calls below its first.
}

func (t *thread) Deadline() (time.Time, bool) { return t.task.ctx.Deadline() }
func (t *thread) Done() <-chan struct{}       { return t.task.poll() }
func (t *thread) Err() error                  { return t.task.check() }
func (t *thread) Value(key any) any           { return t.task.ctx.Value(key) }

func threadOf(l *lua.LState) *thread { return l.Context().(*thread) }

func (v *VM) newThread(s *strand) *thread {
	if last := len(v.spare) - 1; last >= 0 {
		t := v.spare[last]
		v.spare[last], v.spare = nil, v.spare[:last]
		t.strand = s
		return t
	}
	t := &thread{strand: s}
	t.state, _ = v.root.NewThread()
	t.state.SetContext(t)
	t.state.Panic = func(l *lua.LState) { panic(&lua.ApiError{Object: l.Get(-1)}) }
	return t
}

func (t *thread) recycle() {
	if v := t.task.vm; len(v.spare) < maxSpare {
		t.state.SetTop(0)
		*t = thread{state: t.state}
		v.spare = append(v.spare, t)
	}
}

// nextDepth returns the depth of a thread that t is about to run.
func (t *thread) nextDepth() int { return t.depth + frameCount(t.state) + threadDepth }

// protect runs fn, which uses t, and returns what it raised.
func (t *thread) protect(fn func()) (failure *Error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case unwind:
			panic(thrown)
		default:
			failure = t.failure(thrown)
		}
	}()
	fn()
	return nil
}

// run calls fn on t, whose stack is empty.
func (t *thread) run(fn lua.LValue, args []lua.LValue) ([]lua.LValue, *Error) {
	failure := t.protect(func() {
		if t.depth > maxDepth {
			raise(t.state, stackOverflow)
		}
		t.state.Push(fn)
		t.state.Call(push(t.state, args...), lua.MultRet)
	})
	if failure != nil {
		return nil, failure
	}
	defer t.recycle()
	return argsFrom(t.state, 1), nil
}

// spawn returns a thread for a protected call made by t.
func (t *thread) spawn() *thread {
	callee := t.task.vm.newThread(t.strand)
	callee.caller, callee.depth = t, t.nextDepth()
	return callee
}

func (t *thread) call(fn lua.LValue, args []lua.LValue) ([]lua.LValue, *Error) {
	return t.spawn().run(fn, args)
}
