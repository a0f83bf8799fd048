package serve

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"maki/session"
)

// Bodies of more than smallBody take turns, so that a flood of them has a fixed cost in memory.
const (
	smallBody   = 64 << 10
	largeAtOnce = 4
)

var (
	errTooLarge = errors.New("the body is larger than the server's --max-body-mb")
	errTooSlow  = errors.New("the body did not arrive within the server's --idle-timeout")
)

// bodies reads the bodies of requests.
type bodies struct {
	limit   int64
	timeout time.Duration
	turns   chan struct{}
	buffers sync.Pool // Of *[]byte, each one byte longer than the limit.
}

func newBodies(limit int64, timeout time.Duration) *bodies {
	return &bodies{
		limit: limit, timeout: timeout, turns: make(chan struct{}, largeAtOnce),
		buffers: sync.Pool{New: func() any { return new(make([]byte, limit+1)) }},
	}
}

// read gives a request's body to use, which must not keep it.
func (b *bodies) read(w http.ResponseWriter, r *http.Request, use func([]byte) error) error {
	if r.ContentLength > b.limit {
		return b.tooLarge()
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(b.timeout)) // It fails only once the client has gone.
	body, err := io.ReadAll(io.LimitReader(r.Body, smallBody))
	if err == nil && len(body) == smallBody {
		b.turns <- struct{}{}
		defer func() { <-b.turns }()
		buffer := b.buffers.Get().(*[]byte)
		defer b.buffers.Put(buffer)
		_ = control.SetReadDeadline(time.Now().Add(b.timeout)) // The wait was not the client's fault.
		body, err = fill(append((*buffer)[:0], body...), r.Body)
	}
	switch {
	case int64(len(body)) > b.limit:
		return b.tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errTooSlow
	case err != nil:
		return session.Invalid("the body could not be read: %v", err)
	}
	r.Body = http.NoBody
	_ = control.SetReadDeadline(time.Time{})
	return use(body)
}

func (b *bodies) tooLarge() error { return fmt.Errorf("%w of %d", errTooLarge, b.limit>>20) }

// fill appends to buffer until it is full or r ends. Unlike io.ReadFull, it
// tells a short body from one that was cut off.
func fill(buffer []byte, r io.Reader) ([]byte, error) {
	for len(buffer) < cap(buffer) {
		n, err := r.Read(buffer[len(buffer):cap(buffer)])
		if buffer = buffer[:len(buffer)+n]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return buffer, err
		}
	}
	return buffer, nil
}
