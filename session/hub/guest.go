package hub

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"maki/session"
	"maki/session/store"
)

// Guest is the hub as one client has it. Its methods stand in for those of a
// session.Host, and must not overlap.
type Guest struct {
	hub    *Hub
	script bool
	seats  map[string]*seat // By session.
}

// Guest returns a new guest, which must end with CloseAll.
func (h *Hub) Guest() *Guest { return &Guest{hub: h, seats: map[string]*seat{}} }

// Script returns a guest that runs a prompt unattended. It gets ErrBusy for a
// session that is at work, and while it stays, nobody else is asked anything.
func (h *Hub) Script() *Guest {
	g := h.Guest()
	g.script = true
	return g
}

// New starts a session, by default in the root.
func (g *Guest) New(setup session.Setup) (*session.Session, error) {
	setup.ID, setup.Dir = cmp.Or(setup.ID, store.NewID()), cmp.Or(setup.Dir, g.hub.root)
	return g.sit(setup, func(r *room, st *seat) error {
		if r.session.Load() != nil || !r.empty() {
			return fmt.Errorf("session %q %w", r.id, store.ErrExists)
		}
		r.add(st)
		return r.start(setup, g.hub.host.New)
	})
}

// Load joins a session, and disturbs none of its work. One that is in memory keeps its setup.
func (g *Guest) Load(setup session.Setup, replay bool) (*session.Session, error) {
	if err := g.hub.find(setup.ID); err != nil {
		return nil, err
	}
	return g.sit(setup, func(r *room, st *seat) error {
		if s := r.session.Load(); g.script && (r.scripted() || s != nil && s.Busy()) {
			return busy(r.id)
		}
		return r.enter(st, setup, replay)
	})
}

// sit takes a seat in a session's room, in place of any that the guest has there.
func (g *Guest) sit(setup session.Setup, enter func(*room, *seat) error) (s *session.Session, err error) {
	if err := g.hub.admit(setup); err != nil {
		return nil, err
	}
	err = g.hub.inRoom(setup.ID, func(r *room) error {
		st := newSeat(setup, g.script)
		st.replaces = g.seats[r.id]
		if err := enter(r, st); err != nil {
			r.remove(st)
			return err
		}
		s, g.seats[r.id] = r.session.Load(), st
		return nil
	})
	return s, err
}

func (g *Guest) rise(r *room) {
	if st := g.seats[r.id]; st != nil {
		r.remove(st)
		delete(g.seats, r.id)
	}
}

// Get returns a session that the guest has joined, and brings it back into memory if need be.
func (g *Guest) Get(id string) (s *session.Session, err error) {
	if g.seats[id] == nil {
		return nil, notFound(id)
	}
	err = g.hub.inRoom(id, func(r *room) (err error) {
		if r.session.Load() == nil {
			err = r.load(r.setup, false)
		}
		s, r.used = r.session.Load(), time.Now()
		return err
	})
	return s, err
}

// Close ends a session's work, for every guest.
func (g *Guest) Close(id string) error {
	return g.hub.inRoom(id, func(r *room) error {
		defer g.rise(r)
		return r.stop()
	})
}

// Delete closes a session, and removes all that is stored of it.
func (g *Guest) Delete(id string) error {
	if err := g.hub.find(id); err != nil {
		return err
	}
	return g.hub.inRoom(id, func(r *room) error {
		defer g.rise(r)
		_ = r.stop() // What it could not save is no longer wanted.
		return g.hub.host.Delete(id)
	})
}

// SetTitle renames a session, and returns the title as stored.
func (g *Guest) SetTitle(id, title string) (string, error) {
	if err := g.hub.find(id); err != nil {
		return "", err
	}
	err := g.hub.inRoom(id, func(*room) (err error) {
		title, err = g.hub.host.SetTitle(id, title)
		return err
	})
	return title, err
}

// List yields the saved sessions that are under the root.
func (g *Guest) List(dir string, after store.Info) iter.Seq[store.Info] {
	return func(yield func(store.Info) bool) {
		for info := range g.hub.host.List(dir, after) {
			if g.hub.covers(info.Dir) && !yield(info) {
				return
			}
		}
	}
}

// CloseAll ends the guest's stay. The sessions' work goes on.
func (g *Guest) CloseAll() {
	for _, st := range g.seats {
		st.leave() // First of all, so that the failure of a question to it is not taken for its answer.
	}
	for id := range g.seats {
		_ = g.hub.inRoom(id, func(r *room) error { g.rise(r); return nil })
	}
}
