package vm

import (
	"context"
	"iter"
	"runtime"
	"weak"

	lua "github.com/yuin/gopher-lua"
)

// A coroutine runs on a goroutine of its own, under the lock of whoever resumed
// it. So, unlike gopher-lua's, it can yield from inside pcall or any other Go function.
//
// Lua holds only a handle, an LState that runs nothing. The goroutine does not
// refer to the handle, so the collector can tell when the coroutine is abandoned.
type coroutine struct {
	strand
	body   *lua.LFunction
	handle weak.Pointer[lua.LState]
	status status
	depth  int

	passed  []lua.LValue // In either direction.
	failure *Error
	next    func() (struct{}, bool)
	yield   func(struct{}) bool
	stop    func()
}

type status string

const (
	suspended status = "suspended"
	active    status = "normal" // Or "running", to itself.
	dead      status = "dead"
)

// unwind is the panic that ends the goroutine of a closed coroutine.
type unwind struct{}

// handleContext is how a handle carries its coroutine.
type handleContext struct {
	context.Context
	coroutine *coroutine
}

func coroutineFunctions() functions {
	return functions{
		"close":       coroutineClose,
		"create":      func(l *lua.LState) int { return push(l, newCoroutine(l)) },
		"isyieldable": func(l *lua.LState) int { return push(l, lua.LBool(threadOf(l).coroutine != nil)) },
		"resume":      coroutineResume,
		"running":     coroutineRunning,
		"status":      func(l *lua.LState) int { return pushString(l, coroutineArg(l).statusFor(l)) },
		"wrap":        coroutineWrap,
		"yield":       coroutineYield,
	}
}

func newCoroutine(l *lua.LState) (handle *lua.LState) {
	handle = new(lua.LState)
	co := &coroutine{body: typedArg[*lua.LFunction](l, 1), handle: weak.Make(handle), status: suspended}
	co.coroutine = co
	handle.SetContext(handleContext{context.Background(), co})
	return handle
}

func coroutineOf(handle *lua.LState) *coroutine { return handle.Context().(handleContext).coroutine }

func coroutineArg(l *lua.LState) *coroutine { return coroutineOf(typedArg[*lua.LState](l, 1)) }

func (co *coroutine) statusFor(l *lua.LState) string {
	if threadOf(l).coroutine == co {
		return "running"
	}
	return string(co.status)
}

// start gives the coroutine its goroutine, and arranges for that to end if the handle is dropped.
func (co *coroutine) start(v *VM) {
	v.coroutines[co] = struct{}{}
	cleanup := runtime.AddCleanup(co.handle.Value(), func(co *coroutine) { go v.abandon(co) }, co)
	co.next, co.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if thrown := recover(); thrown != nil && thrown != (unwind{}) {
				panic(thrown)
			}
			cleanup.Stop()
			delete(v.coroutines, co)
			co.status = dead
		}()
		t := v.newThread(&co.strand)
		co.yield, t.depth = yield, co.depth
		co.passed, co.failure = t.run(co.body, co.passed)
	})
}

func (v *VM) abandon(co *coroutine) {
	v.acquire()
	defer v.release()
	co.close()
}

// close ends a coroutine, if it is suspended.
func (co *coroutine) close() {
	if co.status != suspended {
		return
	}
	if co.status = dead; co.stop != nil {
		co.stop()
	}
}

func resume(l, handle *lua.LState, args []lua.LValue) ([]lua.LValue, *Error) {
	defer runtime.KeepAlive(handle)
	t, co := threadOf(l), coroutineOf(handle)
	if co.status != suspended {
		return nil, &Error{Value: lua.LString("cannot resume " + co.statusFor(l) + " coroutine")}
	}
	if co.depth = t.nextDepth(); co.next == nil {
		co.start(t.task.vm)
	}
	co.task, co.status, co.passed = t.task, active, args
	if _, yielded := co.next(); yielded {
		co.status = suspended
	}
	results := co.passed
	co.passed = nil
	return results, co.failure
}

func coroutineResume(l *lua.LState) int {
	results, failure := resume(l, typedArg[*lua.LState](l, 1), argsFrom(l, 2))
	return pushOutcome(l, results, failure)
}

func coroutineWrap(l *lua.LState) int {
	handle := newCoroutine(l)
	return push(l, l.NewFunction(func(l *lua.LState) int {
		results, failure := resume(l, handle, argsFrom(l, 1))
		if failure != nil {
			Throw(l, failure)
		}
		return push(l, results...)
	}))
}

func coroutineYield(l *lua.LState) int {
	co := threadOf(l).coroutine
	if co == nil {
		raise(l, "attempt to yield from outside a coroutine")
	}
	if co.passed = argsFrom(l, 1); !co.yield(struct{}{}) {
		panic(unwind{})
	}
	return push(l, co.passed...)
}

func coroutineRunning(l *lua.LState) int {
	if co := threadOf(l).coroutine; co != nil {
		return push(l, co.handle.Value())
	}
	return push(l, lua.LNil)
}

func coroutineClose(l *lua.LState) int {
	co := coroutineArg(l)
	if co.status == active {
		raise(l, "cannot close %s coroutine", co.statusFor(l))
	}
	co.close()
	failure := co.failure
	co.failure = nil
	return pushOutcome(l, nil, failure)
}
