package serve

import (
	"io"
	"os"
)

// turnstile lets work in no faster than the processors get through it.
//
// Go has no priorities, and looks at the network only when a processor runs out
// of work, or else every 10 ms. Under load, /health would queue behind every
// prompt that had come before it. So prompts queue here instead, asleep, and
// each is let in by a byte through a pipe, which arrives as network input does.
type turnstile struct {
	pipe    *os.File
	turn    chan struct{} // A lock that is granted in order.
	arrived chan struct{}
}

func newTurnstile() (*turnstile, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &turnstile{pipe: w, turn: make(chan struct{}, 1), arrived: make(chan struct{})}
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

func (t *turnstile) pass() {
	t.turn <- struct{}{}
	defer func() { <-t.turn }()
	if _, err := t.pipe.Write([]byte{0}); err == nil {
		<-t.arrived
	}
}

// close lets all through from now on.
func (t *turnstile) close() { _ = t.pipe.Close() }

// paced takes each message of a stream through a turnstile.
type paced struct {
	messages  io.Reader // No read has more than one.
	turnstile *turnstile
}

func (p paced) Read(buffer []byte) (int, error) {
	n, err := p.messages.Read(buffer)
	if n > 0 && buffer[n-1] == '\n' {
		p.turnstile.pass()
	}
	return n, err
}
