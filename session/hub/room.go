package hub

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"maki/session"
)

// room is a session's one client, which stands for all that come and go.
type room struct {
	hub     *Hub
	id      string
	session atomic.Pointer[session.Session] // Nil while it is out of memory. Changed behind the door.

	// The door is locked to open or close the session, and to take a seat.
	door  sync.Mutex
	setup session.Setup // What loads it again.
	used  time.Time
	gone  bool // The hub has forgotten it.

	live live // Guarded by the session, which gives one event at a time.

	mu      sync.Mutex
	seats   []*seat       // It is replaced, never changed.
	changed chan struct{} // Closed and replaced with it.
	polls   int           // Questions that are open.
}

// seat is a client in a room.
type seat struct {
	client session.Client
	forms  session.Forms // May be nil.
	script bool          // It is running a prompt unattended, and so alone answers questions.

	replaces *seat           // Its client's last one, until it is taken.
	present  context.Context // Ends as it leaves.
	leave    context.CancelFunc
}

func newRoom(h *Hub, id string) *room { return &room{hub: h, id: id, changed: make(chan struct{})} }

func newSeat(setup session.Setup, script bool) *seat {
	s := &seat{client: setup.Client, forms: setup.Forms, script: script}
	s.present, s.leave = context.WithCancel(context.Background())
	return s
}

// start brings a session into memory, for a room that has none.
func (r *room) start(setup session.Setup, open func(session.Setup) (*session.Session, error)) error {
	if r.hub.closed.Load() {
		return ErrClosed
	} else if r.hub.Open() >= maxOpen {
		return ErrFull
	}
	// A client may be gone at any moment, so files are the disk's alone.
	setup.ID, setup.Client, setup.Buffers = r.id, r, nil
	if setup.Forms != nil {
		setup.Forms = r
	}
	r.live = live{}
	s, err := open(setup)
	if err == nil {
		r.setup, r.used = setup, time.Now()
		r.session.Store(s)
		r.hub.open.Add(1)
	}
	return err
}

// load is start for a saved session.
func (r *room) load(setup session.Setup, replay bool) error {
	if s, err := r.hub.host.Get(r.id); err == nil && s.Activity() == session.Working {
		return busy(r.id) // A plugin has opened it, and loading would cancel its work.
	}
	return r.start(setup, func(setup session.Setup) (*session.Session, error) { return r.hub.host.Load(setup, replay) })
}

// enter seats a client, once it has been shown what it has missed.
func (r *room) enter(st *seat, setup session.Setup, replay bool) error {
	if r.session.Load() == nil && r.empty() {
		r.add(st)
		return r.load(setup, replay)
	}
	if r.session.Load() == nil {
		if err := r.load(setup, false); err != nil {
			return err
		}
	}
	s := r.session.Load()
	if r.used = time.Now(); setup.Dir != "" && !session.SameDir(setup.Dir, s.Dir()) {
		return session.Invalid("session %q belongs to the folder %s, not %s", r.id, s.Dir(), setup.Dir)
	}
	news := catchUp{client: st.client, shown: map[string]bool{}}
	show := news.replay
	if !replay {
		show = nil
	}
	return s.Replay(show, func() {
		news.finish(&r.live)
		r.add(st)
	})
}

// stop closes the session, if it is in memory.
func (r *room) stop() error {
	if r.session.Swap(nil) == nil {
		return nil
	}
	defer r.hub.open.Add(-1)
	return r.hub.host.Close(r.id)
}

func (r *room) evict() {
	if err := r.stop(); err != nil {
		r.hub.host.Log.Warn("close an idle session", zap.String("session", r.id), zap.Error(err))
	}
}

func (r *room) activity() session.Activity {
	if s := r.session.Load(); s != nil {
		return s.Activity()
	}
	return session.Idle
}

// needless reports whether the session is in memory for no reason.
func (r *room) needless() bool {
	activity := r.activity()
	if activity == session.Working || r.scripted() {
		r.used = time.Now()
		return false
	}
	return r.session.Load() != nil && (activity == session.Idle && r.empty() || time.Since(r.used) > r.hub.linger)
}

func (r *room) reseat(change func([]*seat) []*seat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seats = change(slices.Clone(r.seats))
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *room) add(st *seat) {
	if st.replaces != nil {
		r.remove(st.replaces)
		st.replaces = nil
	}
	r.reseat(func(seats []*seat) []*seat { return append(seats, st) })
}

func (r *room) remove(st *seat) {
	st.leave()
	r.reseat(func(seats []*seat) []*seat {
		return slices.DeleteFunc(seats, func(other *seat) bool { return other == st })
	})
}

func (r *room) seated() (_ []*seat, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seats, r.changed
}

func (r *room) empty() bool {
	seats, _ := r.seated()
	return len(seats) == 0
}

func isScript(st *seat) bool { return st.script }

func (r *room) scripted() bool {
	seats, _ := r.seated()
	return slices.ContainsFunc(seats, isScript)
}

// stranded reports whether a question waits with nobody there.
func (r *room) stranded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.polls > 0 && len(r.seats) == 0
}

// Event implements session.Client.
func (r *room) Event(e session.Event) {
	r.live.note(e)
	seats, _ := r.seated()
	for _, st := range seats {
		st.client.Event(e)
	}
}

// Ask implements session.Client.
func (r *room) Ask(ctx context.Context, q session.Question) session.Choice {
	return poll(ctx, r, func(ctx context.Context, st *seat) session.Choice { return st.client.Ask(ctx, q) })
}

// Fill implements session.Forms.
func (r *room) Fill(ctx context.Context, form session.Form) (map[string][]string, error) {
	type filled struct {
		answers map[string][]string
		err     error
	}
	f := poll(ctx, r, func(ctx context.Context, st *seat) (f filled) {
		if f.err = errors.ErrUnsupported; st.forms != nil {
			f.answers, f.err = st.forms.Fill(ctx, form)
		}
		return f
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return f.answers, f.err
}

// poll puts a question to each client that is there or comes later, and returns
// the first answer of one that has not left. If ctx ends first, it returns zero.
func poll[T any](ctx context.Context, r *room, ask func(context.Context, *seat) T) (none T) {
	defer r.countPoll(-1)
	r.countPoll(1)
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	answers := make(chan T)
	var asked []*seat
	for {
		seats, changed := r.seated()
		if i := slices.IndexFunc(seats, isScript); i >= 0 {
			return ask(ctx, seats[i])
		}
		for _, st := range seats {
			if slices.Contains(asked, st) {
				continue
			}
			asking.Go(func() {
				own, cancel := context.WithCancel(ctx)
				defer cancel()
				defer context.AfterFunc(st.present, cancel)()
				if answer := ask(own, st); st.present.Err() == nil {
					select {
					case answers <- answer:
					case <-ctx.Done():
					}
				}
			})
		}
		asked = seats
		select {
		case answer := <-answers:
			return answer
		case <-ctx.Done():
			return none
		case <-changed:
		}
	}
}

func (r *room) countPoll(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.polls += n
}
