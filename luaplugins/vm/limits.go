package vm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"
	"time"

	lua "github.com/yuin/gopher-lua"
)

var (
	// ErrBusy is wrapped by the error of a task that ran for BusyLimit without blocking.
	ErrBusy = errors.New("ran too long without waiting")
	// ErrMemory is wrapped by the error of a task that passed MemoryLimit, or asked to.
	ErrMemory = errors.New("not enough memory")
)

const (
	maxDepth     = 20000   // Nested calls, as in Luau.
	threadDepth  = 100     // What a protected call or a coroutine counts for, so that 200 can nest.
	maxStack     = 1 << 18 // Values on the stack of one thread.
	inspectEvery = 5 * time.Millisecond
	largeSize    = 1 << 20 // Smaller allocations are left to the next inspection.
)

// A task is one call of Do. It polices itself between instructions, so nothing
// runs on while the heap is measured, and only the holder of the lock touches it.
type task struct {
	vm        *VM
	ctx       context.Context
	done      <-chan struct{} // Closed when Lua must stop.
	stopped   error           // Why, unless it is that ctx ended.
	woke      time.Time       // When it last took the lock.
	leastHeap int             // The smallest heap that it has seen.
}

func newTask(ctx context.Context, v *VM) *task {
	return &task{vm: v, ctx: ctx, done: ctx.Done(), woke: time.Now(), leastHeap: math.MaxInt}
}

// poll returns a channel that is closed if the task must stop. It runs before every instruction.
func (t *task) poll() <-chan struct{} {
	if t.vm.due.Load() && t.stopped == nil {
		t.inspect()
	}
	return t.done
}

// check returns why the task must stop, or nil.
func (t *task) check() error {
	select {
	case <-t.poll():
		if t.stopped != nil {
			return t.stopped
		}
		return context.Cause(t.ctx)
	default:
		return nil
	}
}

func (t *task) inspect() {
	switch v := t.vm; {
	case v.closed.Load():
		t.stop(ErrClosed)
	case time.Since(t.woke) > v.BusyLimit:
		t.stop(fmt.Errorf("%w (the limit is %v)", ErrBusy, v.BusyLimit))
	case confirmed(t.floods):
		t.stop(v.memoryError())
	default:
		v.due.Store(false)
		v.dueTime.Reset(inspectEvery)
	}
}

func (t *task) stop(why error) {
	done := make(chan struct{})
	close(done)
	t.stopped, t.done = why, done
}

// floods spares a task that adds little, so that one owner's hoard does not stop the others.
func (t *task) floods() bool {
	heap, limit := heapSize(), t.vm.MemoryLimit
	t.leastHeap = min(t.leastHeap, heap)
	return heap > limit && heap-t.leastHeap > limit/32
}

// confirmed reports whether a condition on the heap holds even without the garbage.
func confirmed(holds func() bool) bool {
	if !holds() {
		return false
	}
	runtime.GC()
	return holds()
}

func heapSize() int {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64() + sample[1].Value.Uint64())
}

func (v *VM) memoryError() error {
	return fmt.Errorf("%w (the limit is %d MiB)", ErrMemory, v.MemoryLimit>>20)
}

// reserve raises an error unless there is room for count things of a size.
func reserve(l *lua.LState, count, size int) {
	need := float64(count) * float64(size)
	if need < largeSize {
		return
	}
	v := threadOf(l).task.vm
	room := float64(v.MemoryLimit) - need
	if room < 0 || confirmed(func() bool { return float64(heapSize()) > room }) {
		Throw(l, threadOf(l).errorHere(v.memoryError()))
	}
}

// heed raises an error if the task must stop. Long loops in Go call it.
func heed(l *lua.LState) {
	if err := threadOf(l).task.check(); err != nil {
		Throw(l, threadOf(l).errorHere(err))
	}
}
