package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/vm"
)

// runLimit bounds a task of async.run.
const runLimit = time.Minute

func asyncAPI() topic {
	return topic{"Tasks", "One task runs at a time, and others get their turn when it waits. One that runs for five seconds without waiting is stopped.", []*function{
		def("async.run(fn, on_finish?)", asyncRun, "Runs fn beside the caller, for up to a minute, and then `on_finish(err, result)`. It is cancelled with its caller, and on_finish hears of that too.").throws(),
		def("async.spawn(fn)", asyncSpawn, "Runs fn for as long as the plugin is loaded, from when its load ends.").throws(),
		def("defer_fn(fn, ms)", deferFn, "Runs fn after a while, though the caller has ended.").throws(),
		def("Task:cancel()", (*handle).stop, "Cancels the task."), def("Task:stop()", (*handle).stop, "Cancels the task."),
		def("async.sleep(ms)", sleep, "Waits. It throws if the task is cancelled.").waits().throws(),
		def("async.on_cancel(fn)", onCancel, "Has fn called with `cancelled`, `timeout` or `stopped` if the caller is. It may call ctx:finish.").throws(),
		def("async.gather(fns)", gather, "Runs functions side by side, and returns their outcomes in order.").throws(),
		def("async.join(max, fns)", join, "Runs functions, max at a time, and throws the first error once all have ended.").throws(),
		def("async.await(argc, fn, ...)", awaitCallback, "Calls fn with a callback as argument number argc, and returns what that is called with.").throws(),
		def("async.wrap(argc, fn)", wrapCallback, "Returns a function that is async.await of fn."),
		def("async.semaphore(permits)", newSemaphore, "Returns a semaphore. A task that fails gives its permits back."),
		def("Semaphore:acquire()", (*semaphore).acquire, "Waits for a permit.").throws(),
		def("Semaphore:try_acquire()", (*semaphore).tryAcquire, "Returns a permit if one is free."),
		def("Permit:release()", (*permit).release, "Gives the permit back. It throws if called twice.").throws(),
	}}
}

func asyncRun(c *call, fn, onFinish *lua.LFunction) error {
	e, o := c.errand, c.o
	late := e.ctx.Err() != nil // An on_finish that tries again must not be told so for ever.
	return c.spawn(e, func(begun func()) {
		var results []lua.LValue
		err := e.doWithin(o, runLimit, func(c *call) (err error) {
			begun()
			results, err = vm.Call(c.L, fn)
			return err
		})
		switch failure := err; {
		case onFinish == nil, late:
		case e.ctx.Err() != nil: // It may have something to give back.
			e.unwind(o, onFinish, errorValue(failure), first(results))
		default:
			err = e.doWithin(o, runLimit, func(c *call) error {
				_, err := c.invoke(onFinish, errorValue(failure), first(results))
				return err
			})
		}
		e.fail(o, err)
	})
}

// handle is a task that outlives the one that started it.
type handle struct{ *errand }

func (*handle) Class() string { return "Task" }

func (h *handle) stop() { h.cancel(errStopped) }

func asyncSpawn(c *call, fn *lua.LFunction) (*handle, error) {
	return c.detach("a task", fn, 0)
}

func deferFn(c *call, fn *lua.LFunction, ms float64) (*handle, error) {
	return c.detach("a timer", fn, duration(ms, time.Millisecond))
}

func (c *call) detach(what string, fn *lua.LFunction, delay time.Duration) (*handle, error) {
	o, e := c.o, c.o.errand(c.seat)
	defer e.release()
	c.outlive(e, what+" of "+o.String(), delay < grace)
	return &handle{e}, c.spawn(e, func(begun func()) {
		if delay > 0 || o.loading() {
			begun() // It has given up its place.
		}
		if cmp.Or(await(e.ctx, o.loaded), pause(e.ctx, delay)) == nil {
			e.fail(o, e.do(e.ctx, o, func(c *call) error {
				begun()
				_, err := vm.Call(c.L, fn)
				return err
			}))
		}
	})
}

func sleep(c *call, ms float64) error { return pause(c.ctx, duration(ms, time.Millisecond)) }

func onCancel(c *call, fn *lua.LFunction) error {
	e, o := c.errand, c.o
	c.hooks++
	if c.hooks > maxTasks {
		return errTooMany
	}
	e.whenCancelled(func(reason string) { e.unwind(o, fn, reason) })
	return nil
}

type outcome struct {
	OK    bool       `lua:"ok"`
	Value lua.LValue `lua:"value,omitzero"`
	Err   lua.LValue `lua:"err,omitzero"`
}

// runAll runs functions as tasks, some at a time, and waits for them all.
func (c *call) runAll(fns []*lua.LFunction, atOnce int) ([]outcome, error) {
	var (
		outcomes  = make([]outcome, len(fns))
		running   sync.WaitGroup
		next      atomic.Int64
		e, o, ctx = c.errand, c.o, c.ctx
		err       error
	)
	for range min(atOnce, len(fns)) {
		running.Add(1)
		err = c.spawn(e, func(begun func()) {
			defer running.Done()
			for i := int(next.Add(1)) - 1; i < len(fns); i = int(next.Add(1)) - 1 {
				failure := e.do(ctx, o, func(c *call) error {
					begun()
					results, err := vm.Call(c.L, fns[i])
					outcomes[i].Value = first(results)
					return err
				})
				outcomes[i].OK, outcomes[i].Err = failure == nil, errorValue(failure)
			}
		})
		if err != nil {
			running.Done()
			break
		}
	}
	c.wait(running.Wait)
	return outcomes, cmp.Or(err, context.Cause(ctx))
}

func gather(c *call, fns []*lua.LFunction) ([]outcome, error) { return c.runAll(fns, len(fns)) }

func join(c *call, atOnce int, fns []*lua.LFunction) error {
	outcomes, err := c.runAll(fns, max(1, atOnce))
	if i := slices.IndexFunc(outcomes, func(o outcome) bool { return !o.OK }); i >= 0 && err == nil {
		return errors.New(outcomes[i].Err.String())
	}
	return err
}

func awaitCallback(c *call, argc int, fn *lua.LFunction, args ...lua.LValue) (spread, error) {
	if argc < 1 || argc > 200 {
		return nil, fmt.Errorf("the callback cannot be argument number %d", argc)
	}
	var results spread
	called := make(chan struct{})
	callback := def("callback(...)", func(values ...lua.LValue) {
		if results == nil {
			results = append(spread{}, values...)
			close(called)
		}
	}, "")
	for len(args) < argc-1 {
		args = append(args, lua.LNil)
	}
	args = slices.Insert(args, argc-1, lua.LValue(c.L.NewFunction(callback.bound(c.o))))
	if _, err := vm.Call(c.L, fn, args...); err != nil {
		return nil, err
	}
	err := c.until(called)
	return results, err
}

func wrapCallback(c *call, argc int, fn *lua.LFunction) *lua.LFunction {
	return c.L.NewFunction(def("async.wrap(...)", func(c *call, args ...lua.LValue) (spread, error) {
		return awaitCallback(c, argc, fn, args...)
	}, "").throws().bound(c.o))
}
