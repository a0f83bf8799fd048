package serve

import (
	"context"
	"io"
	"os"
	"runtime/metrics"
	"time"
)

const (
	// longestWait keeps work that never yields, such as a plugin's loop, from holding up all the rest.
	longestWait = time.Second
	// nap frees the processor to take work from another's queue.
	nap, mostNaps = 20 * time.Microsecond, 50
)

// Turnstile lets work in no faster than the processors get through it.
//
// Go has no priorities. A processor runs its own queue, then looks at the
// network, and only then helps another. Under load, /health would wait behind
// every prompt and every piece of a reply that had come before it. So those
// queue here instead, asleep. Each goes on once the network has been looked at,
// and no other goroutine is waiting to run.
type Turnstile struct {
	pipe    *os.File
	arrived chan struct{}

	turn     chan struct{} // A lock that is granted in order.
	runnable []metrics.Sample
}

// NewTurnstile returns a Turnstile for one server, which closes it.
func NewTurnstile() (*Turnstile, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &Turnstile{
		pipe: w, arrived: make(chan struct{}), turn: make(chan struct{}, 1),
		runnable: []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}},
	}
	go func() {
		defer close(t.arrived)
		defer r.Close()
		for one := make([]byte, 1); ; t.arrived <- struct{}{} {
			if _, err := r.Read(one); err != nil {
				return
			}
		}
	}()
	return t, nil
}

// Pass waits for the caller's turn, or until ctx ends.
func (t *Turnstile) Pass(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return
	}
	if _, err := t.pipe.Write([]byte{0}); err != nil {
		return
	}
	<-t.arrived // A byte in a pipe is noticed as network input is.
	for naps := 0; naps < mostNaps && ctx.Err() == nil && t.othersWait(); naps++ {
		time.Sleep(nap)
	}
}

func (t *Turnstile) othersWait() bool {
	metrics.Read(t.runnable)
	return t.runnable[0].Value.Uint64() > 0
}

// close lets all through from now on.
func (t *Turnstile) close() { _ = t.pipe.Close() }

// paced takes each message of a stream through a turnstile.
type paced struct {
	messages  io.Reader // No read has more than one.
	turnstile *Turnstile
}

func (p paced) Read(buffer []byte) (int, error) {
	n, err := p.messages.Read(buffer)
	if n > 0 && buffer[n-1] == '\n' {
		p.turnstile.Pass(context.Background())
	}
	return n, err
}
