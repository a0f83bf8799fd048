// Package hub lets sessions outlive their clients. Any number of clients may
// come to a session and go; its work goes on, and its questions wait. A session
// with nothing to do leaves memory, and is loaded again when it is wanted.
//
// The locks are taken in this order: a room's door, its session's, the room's
// own. The hub's is never held while anything blocks, so no session can hold up another.
//
// It may import session, session/goal, session/store, tools and internal.
package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"maki/internal/pathx"
	"maki/session"
	"maki/session/store"
	"maki/tools/workspace"
)

const (
	maxOpen = 4096
	// maxStandingBy bounds the sessions that are kept only for their servers' sake.
	maxStandingBy = 16
	sweepEvery    = 250 * time.Millisecond
)

// The errors that a client may overcome by trying later.
var (
	ErrBusy   = errors.New("is busy with other work")
	ErrFull   = fmt.Errorf("%d sessions are open, which is the limit", maxOpen)
	ErrClosed = errors.New("the server is shutting down")
)

// Hub shares a host's sessions in one folder.
type Hub struct {
	host   *session.Host
	root   string // A real path.
	linger time.Duration
	disk   *workspace.Local
	open   atomic.Int32
	closed atomic.Bool

	mu    sync.Mutex
	rooms map[string]*room
}

// New returns a Hub for the sessions under root. Linger is how long an idle
// session stays in memory if it has a client, or servers that stand by.
func New(host *session.Host, root string, linger time.Duration) (*Hub, error) {
	h := &Hub{host: host, linger: linger, disk: workspace.NewLocal(host.Dirs.Home, nil), rooms: map[string]*room{}}
	path, err := h.disk.Resolve("", root)
	h.root = path.Real
	return h, err
}

// Closed reports whether Close has been called.
func (h *Hub) Closed() bool { return h.closed.Load() }

// Open counts the sessions that are in memory.
func (h *Hub) Open() int { return int(h.open.Load()) }

// Busy reports whether any session has a run that can get on without a client's return.
func (h *Hub) Busy() bool {
	return slices.ContainsFunc(h.all(), func(r *room) bool {
		s := r.session.Load()
		return r.scripted() || s != nil && s.Busy() && !r.stranded()
	})
}

// Close cancels and saves all work. No session opens afterwards.
func (h *Hub) Close() {
	h.closed.Store(true)
	for _, r := range h.all() {
		r.door.Lock()
		r.session.Store(nil)
		r.door.Unlock()
	}
	h.host.CloseAll()
}

func (h *Hub) all() []*room {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.rooms))
}

// inRoom does something in a session's room, with its door locked. Afterwards
// the session leaves memory if nothing needs it.
func (h *Hub) inRoom(id string, do func(*room) error) error {
	for {
		h.mu.Lock()
		r := h.rooms[id]
		if r == nil {
			r = newRoom(h, id)
			h.rooms[id] = r
		}
		h.mu.Unlock()
		if r.door.Lock(); !r.gone {
			defer h.leaveRoom(r)
			return do(r)
		}
		r.door.Unlock()
	}
}

// leaveRoom tidies a room, and unlocks its door.
func (h *Hub) leaveRoom(r *room) {
	defer r.door.Unlock()
	if r.needless() {
		r.evict()
	}
	if r.gone = r.session.Load() == nil && r.empty(); r.gone {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.rooms, r.id)
	}
}

// Sweep takes sessions out of memory as they fall idle, until ctx ends.
func (h *Hub) Sweep(ctx context.Context) {
	var evicting sync.WaitGroup // A server may take seconds to stop.
	defer evicting.Wait()
	for tick := time.Tick(sweepEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		for _, r := range h.surplus() {
			evicting.Go(func() {
				defer h.leaveRoom(r)
				r.evict()
			})
		}
	}
}

// surplus returns, with their doors locked, the rooms whose sessions should leave memory.
func (h *Hub) surplus() (rooms []*room) {
	var standingBy []*room
	for _, r := range h.all() {
		switch {
		case !r.door.TryLock(): // Whoever is there will tidy it.
		case r.needless():
			rooms = append(rooms, r)
		case r.empty() && r.activity() == session.StandingBy:
			standingBy = append(standingBy, r)
		default:
			r.door.Unlock()
		}
	}
	slices.SortFunc(standingBy, func(a, b *room) int { return b.used.Compare(a.used) })
	kept := min(len(standingBy), maxStandingBy)
	for _, r := range standingBy[:kept] {
		r.door.Unlock()
	}
	return append(rooms, standingBy[kept:]...)
}

func (h *Hub) covers(dir string) bool {
	path, err := h.disk.Resolve("", dir)
	return dir != "" && err == nil && pathx.Within(h.root, path.Real)
}

// admit refuses a setup that would reach outside the root.
func (h *Hub) admit(setup session.Setup) error {
	for _, dir := range append([]string{setup.Dir}, setup.ExtraDirs...) {
		if dir != "" && !h.covers(dir) {
			return session.Invalid("the folder %q is not an absolute path under %s, the root of this server", dir, h.root)
		}
	}
	return nil
}

// find fails unless a session is saved, and under the root. The user's others are none of a client's business.
func (h *Hub) find(id string) error {
	header, err := h.host.Saved(id)
	if err == nil && !h.covers(header.Dir) {
		return notFound(id)
	}
	return err
}

func notFound(id string) error { return fmt.Errorf("session %.140q %w", id, store.ErrNotFound) }
func busy(id string) error     { return fmt.Errorf("session %q %w", id, ErrBusy) }
