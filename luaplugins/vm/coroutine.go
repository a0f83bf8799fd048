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
		"create":      func(L *lua.LState) int { return push(L, newCoroutine(L)) },
		"isyieldable": func(L *lua.LState) int { return push(L, lua.LBool(threadOf(L).coroutine != nil)) },
		"resume":      coroutineResume,
		"running":     coroutineRunning,
		"status":      func(L *lua.LState) int { return pushString(L, coroutineArg(L).statusFor(L)) },
		"wrap":        coroutineWrap,
		"yield":       coroutineYield,
	}
}

func newCoroutine(L *lua.LState) (handle *lua.LState) {
	handle = new(lua.LState)
	co := &coroutine{body: typedArg[*lua.LFunction](L, 1), handle: weak.Make(handle), status: suspended}
	co.coroutine = co
	handle.SetContext(handleContext{context.Background(), co})
	return handle
}

func coroutineOf(handle *lua.LState) *coroutine { return handle.Context().(handleContext).coroutine }

func coroutineArg(L *lua.LState) *coroutine { return coroutineOf(typedArg[*lua.LState](L, 1)) }

func (co *coroutine) statusFor(L *lua.LState) string {
	if threadOf(L).coroutine == co {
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

func resume(L, handle *lua.LState, args []lua.LValue) ([]lua.LValue, *Error) {
	defer runtime.KeepAlive(handle)
	t, co := threadOf(L), coroutineOf(handle)
	if co.status != suspended {
		return nil, &Error{Value: lua.LString("cannot resume " + co.statusFor(L) + " coroutine")}
	}
	if co.depth = t.nextDepth(); co.next == nil {
		co.start(t.task.vm)
	}
	co.task, co.status, co.passed = t.task, active, args
	if _, yielded := co.next(); yielded {
		co.status = suspended
	}
	results := co.passed
	co.task, co.passed = nil, nil
	return results, co.failure
}

func coroutineResume(L *lua.LState) int {
	results, failure := resume(L, typedArg[*lua.LState](L, 1), argsFrom(L, 2))
	return pushOutcome(L, results, failure)
}

func coroutineWrap(L *lua.LState) int {
	handle := newCoroutine(L)
	return push(L, L.NewFunction(func(L *lua.LState) int {
		results, failure := resume(L, handle, argsFrom(L, 1))
		if failure != nil {
			Throw(L, failure)
		}
		return push(L, results...)
	}))
}

func coroutineYield(L *lua.LState) int {
	co := threadOf(L).coroutine
	if co == nil {
		raise(L, "attempt to yield from outside a coroutine")
	}
	if co.passed = argsFrom(L, 1); !co.yield(struct{}{}) {
		panic(unwind{})
	}
	return push(L, co.passed...)
}

func coroutineRunning(L *lua.LState) int {
	if co := threadOf(L).coroutine; co != nil {
		return push(L, co.handle.Value())
	}
	return push(L, lua.LNil)
}

func coroutineClose(L *lua.LState) int {
	co := coroutineArg(L)
	if co.status == active {
		raise(L, "cannot close %s coroutine", co.statusFor(L))
	}
	co.close()
	failure := co.failure
	co.failure = nil
	return pushOutcome(L, nil, failure)
}
