package workspace

import (
	"slices"
	"sync"
	"time"
)

// Spans is when a workspace's latest commands ran. It is safe for concurrent use.
type Spans struct {
	mu     sync.Mutex
	latest []span
}

type span struct{ from, to time.Time }

// Add records a command.
func (s *Spans) Add(began, ended time.Time) {
	const (
		kept = 256
		tick = 5 * time.Millisecond // File times come from a coarse clock.
	)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = append(s.latest[max(0, len(s.latest)-kept):], span{began.Add(-tick), ended})
}

// Cover reports whether a command was running at t.
func (s *Spans) Cover(t time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.latest, func(s span) bool { return !t.Before(s.from) && !t.After(s.to) })
}
