package session

import (
	"context"
	"sync"
	"sync/atomic"
)

// Activity says what closing a session would cut short.
type Activity int

// The activities.
const (
	Idle       Activity = iota // Nothing: loading it again gives the same session.
	StandingBy                 // Servers that wait for calls, and start again with the session.
	Working                    // A run, a slow command, or work in the background.
)

// census counts a session's background work.
type census struct{ working, standingBy atomic.Int32 }

// Activity returns what the session is doing. It does not wait for a slow client.
func (s *Session) Activity() Activity {
	// In this order, since background work starts the run for its last report before it ends.
	switch {
	case s.census.working.Load() > 0, s.mailbox.occupied():
		return Working
	case s.census.standingBy.Load() > 0:
		return StandingBy
	}
	return Idle
}

// Occupy keeps the session Working until release is called. Work that Go runs does so by itself.
func (s *Session) Occupy() (release func()) {
	s.census.working.Add(1)
	return sync.OnceFunc(func() { s.census.working.Add(-1) })
}

// StandBy is Go for a server that only waits for calls.
func (s *Session) StandBy(serve func(context.Context)) {
	s.Go(func(ctx context.Context) {
		s.census.standingBy.Add(1)
		defer s.census.standingBy.Add(-1)
		s.census.working.Add(-1)
		defer s.census.working.Add(1)
		serve(ctx)
	})
}
