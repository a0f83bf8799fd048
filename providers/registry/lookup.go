package registry

import (
	"context"
	"math"
	"sync"
	"time"
)

// lookup is something that is fetched in the background, and shared.
type lookup[T any] struct {
	mu      sync.Mutex
	value   T // From the last attempt that succeeded.
	attempt *attempt
}

// attempt is one fetch. Its err is set before done closes.
type attempt struct {
	began time.Time
	done  chan struct{}
	err   error
}

// never is a time after which nothing is fetched again.
const never = time.Duration(math.MaxInt64)

// start returns the latest attempt. It begins one if there has been none, or if
// the last began longer ago than refresh, or than retry if it failed.
func (l *lookup[T]) start(refresh, retry time.Duration, fetch func() (T, error)) *attempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.attempt; a != nil && (!a.finished() || time.Since(a.began) < refresh && (a.err == nil || time.Since(a.began) < retry)) {
		return a
	}
	a := &attempt{began: time.Now(), done: make(chan struct{})}
	l.attempt = a
	go func() {
		defer close(a.done)
		var value T
		if value, a.err = fetch(); a.err == nil {
			l.set(value)
		}
	}()
	return a
}

func (l *lookup[T]) set(value T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value = value
}

func (l *lookup[T]) get() T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value
}

func (a *attempt) finished() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// wait returns the attempt's error once it ends. It returns sooner, and without
// one, if patience has passed since it began.
func (a *attempt) wait(ctx context.Context, patience time.Duration) error {
	if a.finished() {
		return a.err
	}
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience - time.Since(a.began)):
		return nil
	}
}
