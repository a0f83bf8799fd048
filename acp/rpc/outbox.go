package rpc

import (
	"context"
	"io"
	"sync"
)

// backlog is how much may wait to be written before notifications slow their sender.
const backlog = 1 << 20

// outbox writes lines from a goroutine of its own, so that the read loop never
// waits for the peer, and so that lines which are ready together cost one write.
type outbox struct {
	failed chan struct{}

	mu        sync.Mutex
	changed   sync.Cond
	queue     []byte
	writing   bool
	unblocked bool
	closed    bool
}

func newOutbox(w io.Writer) *outbox {
	o := &outbox{failed: make(chan struct{})}
	o.changed.L = &o.mu
	go o.run(w)
	return o
}

// put queues a message, given its members up to the last one's value, and that value.
func (o *outbox) put(members string, value []byte) {
	o.update(func() {
		if !o.closed {
			o.queue = append(append(o.queue, `{"jsonrpc":"2.0",`...), members...)
			o.queue = append(append(o.queue, value...), "}\n"...)
		}
	})
}

func (o *outbox) update(change func()) {
	o.mu.Lock()
	change()
	o.mu.Unlock()
	o.changed.Broadcast()
}

// await calls then, under the lock, once ready is true or the outbox has closed.
func (o *outbox) await(ready func() bool, then func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !ready() && !o.closed {
		o.changed.Wait()
	}
	then()
}

func (o *outbox) run(w io.Writer) {
	var batch []byte
	for {
		o.await(func() bool { return len(o.queue) > 0 }, func() { batch, o.queue, o.writing = o.queue, batch[:0], true })
		if len(batch) == 0 {
			return
		}
		if _, err := w.Write(batch); err != nil {
			close(o.failed)
			o.close()
			return
		}
		if cap(batch) > backlog/4 {
			batch = nil // One large message must not cost memory for ever.
		}
		o.update(func() { o.writing = false })
	}
}

func (o *outbox) awaitRoom() {
	o.await(func() bool { return len(o.queue) < backlog || o.unblocked }, func() {})
}

func (o *outbox) unblock() { o.update(func() { o.unblocked = true }) }

func (o *outbox) close() { o.update(func() { o.closed = true }) }

// flush waits until all is written, or ctx ends.
func (o *outbox) flush(ctx context.Context) {
	defer context.AfterFunc(ctx, o.close)()
	o.await(func() bool { return len(o.queue) == 0 && !o.writing }, func() {})
}
