package output

import (
	"sync"
	"time"

	"maki/internal/text"
)

const (
	feedInterval = 40 * time.Millisecond
	// feedBudget is how much is shown as it comes. After it, only the end is.
	feedBudget = 256 << 10
	feedEnd    = 8 << 10
)

// Feed shows a command's output while it runs, at a pace and in an amount that
// an editor can take. Adding never waits for the editor.
type Feed struct {
	show       func(string)
	wake, stop chan struct{}
	done       chan struct{}

	mu      sync.Mutex
	waiting []byte
	taken   int
	end     []byte // The latest of what came after the budget.
	skipped bool
}

// NewFeed returns a Feed that calls show from one goroutine at a time.
func NewFeed(show func(string)) *Feed {
	f := &Feed{show: show, wake: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{})}
	go f.run()
	return f
}

// Add takes more text.
func (f *Feed) Add(p []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.end == nil {
		fits := text.Head(p, feedBudget-f.taken)
		f.waiting, f.taken, p = append(f.waiting, fits...), f.taken+len(fits), p[len(fits):]
		select {
		case f.wake <- struct{}{}:
		default:
		}
	}
	if f.end = append(f.end, p...); len(f.end) > 2*feedEnd {
		f.end, f.skipped = append(f.end[:0], text.Tail(f.end, feedEnd)...), true
	}
}

func (f *Feed) run() {
	defer close(f.done)
	for {
		select {
		case <-f.stop:
			return
		case <-f.wake:
		}
		f.mu.Lock()
		waiting := string(f.waiting)
		f.waiting = f.waiting[:0]
		f.mu.Unlock()
		if waiting != "" {
			f.show(waiting)
		}
		select {
		case <-f.stop:
			return
		case <-time.After(feedInterval):
		}
	}
}

// Close shows what remains. Nothing may be added afterwards.
func (f *Feed) Close() {
	close(f.stop)
	<-f.done
	if f.skipped {
		f.waiting = append(f.waiting, "\n[output truncated]\n"...)
	}
	if rest := string(f.waiting) + string(f.end); rest != "" {
		f.show(rest)
	}
}
