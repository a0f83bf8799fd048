package luaplugins

import (
	"context"
	"sync"
)

// queue runs functions one at a time, in order, on a goroutine that exists only while there are any.
type queue struct {
	mu      sync.Mutex
	waiting []func()
	running bool
}

func (q *queue) push(work func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, work)
	if !q.running {
		q.running = true
		go q.drain()
	}
}

func (q *queue) drain() {
	for {
		q.mu.Lock()
		batch := q.waiting
		q.waiting, q.running = nil, batch != nil
		q.mu.Unlock()
		if batch == nil {
			return
		}
		for _, work := range batch {
			work()
		}
	}
}

// flush waits for all that has been pushed, or for ctx to end.
func (q *queue) flush(ctx context.Context) {
	q.mu.Lock()
	running := q.running
	q.mu.Unlock()
	if running {
		done := make(chan struct{})
		q.push(func() { close(done) })
		_ = await(ctx, done)
	}
}
