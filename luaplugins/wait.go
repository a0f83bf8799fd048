package luaplugins

import (
	"context"
	"time"

	"maki/luaplugins/vm"
)

// wait lets other tasks run meanwhile.
func (c *call) wait(work func()) {
	vm.Block(c.L, func() {
		c.flush()
		work()
	})
}

// until waits for a channel to close, or for the task to be cancelled.
func (c *call) until(done <-chan struct{}) (err error) {
	c.wait(func() { err = await(c.ctx, done) })
	return err
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// awaitFor waits for a channel to close, for no longer than limit.
func awaitFor(limit time.Duration, done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// duration takes any number that Lua has, math.huge too.
func duration(n float64, unit time.Duration) time.Duration {
	const longest = 1 << 62
	return time.Duration(max(0, min(n*float64(unit), longest)))
}
