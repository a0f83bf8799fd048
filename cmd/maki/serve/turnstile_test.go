package serve

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestTurnstileLetsAllThroughBesideEndlessWork(t *testing.T) {
	turnstile, err := NewTurnstile()
	if err != nil {
		t.Fatal(err)
	}
	defer turnstile.close()
	var passed atomic.Int32
	const callers = 100
	var all sync.WaitGroup
	for range runtime.GOMAXPROCS(0) + 1 {
		all.Go(func() {
			for passed.Load() < callers {
				runtime.Gosched()
			}
		})
	}
	for range callers {
		all.Go(func() {
			turnstile.Pass(t.Context())
			passed.Add(1)
		})
	}
	all.Wait()
}
