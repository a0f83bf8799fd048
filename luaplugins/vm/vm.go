// Package vm runs Lua on gopher-lua, with the library and the answers of Luau.
//
// Of gopher-lua it keeps the values and the bytecode interpreter. The compiler,
// the library, protected calls and coroutines are its own, because the originals
// give wrong results. So use [Compile], [Call] and [Context], and never the Load,
// PCall, Resume or Context methods of an LState.
//
// # The lock
//
// A VM has one lock. A task, which is one call of [VM.Do], holds it from start to
// end, except inside [Block]. Lua values may be touched only under the lock. A task
// is a goroutine, so it can block at any depth of Lua and Go calls.
//
// It may import luaplugins/vm/compiler, luaplugins/vm/number and internal.
package vm

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/luapattern"
)

// ErrClosed is the error of a task that was begun, or was blocked, when its VM closed.
var ErrClosed = errors.New("the Lua VM is closed")

// VM is one Lua world, shared by any number of tasks and owners.
type VM struct {
	// BusyLimit is how long a task may run without blocking. Set it before the first task.
	BusyLimit time.Duration
	// MemoryLimit is the size of the process's heap, in bytes, above which Lua may
	// not add to it. Set it before the first task.
	MemoryLimit int

	lock    chan struct{} // Full while held. A channel serves waiters in order, and lets them give up.
	closed  atomic.Bool
	due     atomic.Bool // The running task should be inspected.
	dueTime *time.Timer // Sets due. Only an inspection rewinds it, so an idle VM has no timer running.

	// The lock guards the rest.
	root       *lua.LState // Runs nothing: threads are made from it.
	spare      []*thread
	coroutines map[*coroutine]struct{} // Those that have a goroutine.
	frozen     tableSet
	patterns   map[string]*luapattern.Pattern
	library    *library
}

// gopher-lua fills an array with nil up to any index below MaxArrayIndex that is set.
var limitArrays = sync.OnceFunc(func() { lua.MaxArrayIndex = arrayLimit })

// New returns a VM with the default limits.
func New() *VM {
	limitArrays()
	v := &VM{
		BusyLimit:   5 * time.Second,
		MemoryLimit: 512 << 20,
		lock:        make(chan struct{}, 1),
		coroutines:  map[*coroutine]struct{}{},
		patterns:    map[string]*luapattern.Pattern{},
		root: lua.NewState(lua.Options{
			SkipOpenLibs:        true,
			CallStackSize:       maxDepth,
			MinimizeStackMemory: true,
			RegistrySize:        256,
			RegistryGrowStep:    1 << 13,
			RegistryMaxSize:     maxStack,
		}),
	}
	v.root.G.MainThread = v.root
	v.dueTime = time.AfterFunc(inspectEvery, func() { v.due.Store(true) })
	v.library = newLibrary(v.root)
	return v
}

// Close stops the running task and ends the suspended coroutines. A blocked task
// stops when it wakes. Close must not be called from a task.
func (v *VM) Close() {
	v.closed.Store(true)
	v.acquire()
	defer v.release()
	v.dueTime.Stop()
	v.due.Store(true)
	v.spare = nil
	for co := range v.coroutines {
		co.close()
	}
}

func (v *VM) acquire() { v.lock <- struct{}{} }
func (v *VM) release() { <-v.lock }

// Do runs fn as one task, on the calling goroutine and under the lock. What fn
// raises or panics with comes back as an [*Error].
//
// Lua code is stopped, in a way that pcall cannot prevent, when ctx ends or a limit
// is passed. The error then wraps the cause of ctx, [ErrBusy] or [ErrMemory].
//
// A task may call Do only from inside [Block].
func (v *VM) Do(ctx context.Context, fn func(l *lua.LState) error) error {
	select {
	case v.lock <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer v.release()
	task := newTask(ctx, v)
	if err := task.check(); err != nil {
		return err
	}
	t := v.newThread(&strand{task: task})
	var err error
	if failure := t.protect(func() { err = fn(t.state) }); failure != nil {
		return t.describe(failure)
	}
	t.recycle()
	return err
}

// Block releases the lock while wait runs, and restarts the task's busy clock.
// wait must not touch Lua values, and should return when [Context] ends.
func Block(l *lua.LState, wait func()) {
	task := threadOf(l).task
	task.vm.release()
	defer func() {
		task.vm.acquire()
		task.woke = time.Now()
	}()
	wait()
}

// Context returns the context of the task that is running l. It may be called inside [Block].
func Context(l *lua.LState) context.Context { return threadOf(l).task.ctx }

// Call calls fn in protected mode and returns all its results. The error is an [*Error].
func Call(l *lua.LState, fn lua.LValue, args ...lua.LValue) ([]lua.LValue, error) {
	results, failure := threadOf(l).call(fn, args)
	if failure != nil {
		return nil, threadOf(l).describe(failure)
	}
	return results, nil
}

// Load makes a function of a compiled chunk, with env for its globals.
func Load(l *lua.LState, proto *lua.FunctionProto, env *lua.LTable) *lua.LFunction {
	fn := l.NewFunctionFromProto(proto)
	fn.Env = env
	return fn
}
