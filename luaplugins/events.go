package luaplugins

import (
	"context"
	"errors"
	"slices"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/pack"
)

// listenerPatience is how long a listener that waits holds up the next event.
const listenerPatience = 3 * time.Second

func eventAPI() topic {
	return topic{"Events", eventReference, []*function{
		def("api.create_autocmd(events, opts)", createAutocmd, "Listens for one event or several, and returns an id. The callback gets `{id, event, match, data}`.").throws(),
		def("api.del_autocmd(id)", deleteAutocmd, "Removes one of the caller's listeners."),
		def("api.exec_autocmds(events, opts?)", execAutocmds, "Fires events, and waits for the listeners. Those that Maki itself fires reach only the caller's own.").throws(),
	}}
}

type listener struct {
	Callback *lua.LFunction `lua:"callback,required"`
	Once     bool           `lua:"once"`
	Patterns []string       `lua:"pattern"`

	id     int
	o      *owner
	events []string
}

func createAutocmd(c *call, events []string, l listener) (int, error) {
	if len(events) == 0 {
		return 0, errors.New("no event is named")
	}
	err := c.register(false, func(r *registered) {
		c.rt.lastID++
		l.id, l.o, l.events = c.rt.lastID, c.o, events
		r.listeners = append(r.listeners, &l)
	})
	return l.id, err
}

func deleteAutocmd(c *call, id int) { c.o.unlisten(id) }

// unlisten removes a listener, and reports whether it was there.
func (o *owner) unlisten(id int) bool {
	o.rt.mu.Lock()
	defer o.rt.mu.Unlock()
	i := slices.IndexFunc(o.listeners, func(l *listener) bool { return l.id == id })
	if i >= 0 {
		o.listeners = slices.Delete(o.listeners, i, i+1)
		o.count--
	}
	return i >= 0
}

func (rt *runtime) listeners(event string) (found []*listener) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	for _, o := range rt.owners {
		for _, l := range o.listeners {
			if slices.Contains(l.events, event) {
				found = append(found, l)
			}
		}
	}
	return found
}

// hears reports whether the listener is to be called, and takes up one that is called once.
func (l *listener) hears(match string) bool {
	if len(l.Patterns) > 0 && !slices.Contains(l.Patterns, "*") && !slices.Contains(l.Patterns, match) {
		return false
	}
	if l.Once {
		return l.o.unlisten(l.id)
	}
	l.o.rt.mu.Lock()
	defer l.o.rt.mu.Unlock()
	return slices.Contains(l.o.listeners, l)
}

func (l *listener) call(c *call, event, match string, data lua.LValue) error {
	_, err := c.invoke(l.Callback, struct {
		ID    int        `lua:"id"`
		Event string     `lua:"event"`
		Match string     `lua:"match,omitzero"`
		Data  lua.LValue `lua:"data"`
	}{l.id, event, match, data})
	return err
}

type firing struct {
	Pattern string     `lua:"pattern"`
	Data    lua.LValue `lua:"data"`
}

func execAutocmds(c *call, events []string, f firing) error {
	if c.depth >= maxDepth {
		return errors.New("events are nested too deeply")
	}
	c.depth++
	defer func() { c.depth-- }()
	for _, event := range events {
		for _, l := range c.rt.listeners(event) {
			// A forged event would have another plugin act, with its own grants, on the caller's word.
			if (l.o == c.o || !slices.Contains(hostEvents, event)) && l.hears(f.Pattern) {
				if err := l.call(c, event, f.Pattern, f.Data); err != nil {
					message, e := errors.New(err.Error()), c.errand
					_ = c.later(func() { e.fail(l.o, message) }) // In a flood, one more failure need not be told.
				}
			}
		}
	}
	return nil
}

// event is one that Maki fires.
type event struct {
	name    string
	data    func() any      // A struct, made once it is known that somebody listens.
	private []string        // The keys that need session_read.
	endOf   context.Context // The run that a listener may carry on.
}

// fire queues an event. It is quick, and calls neither Lua nor the session.
func (st *seat) fire(rt *runtime, ev event) {
	if len(rt.listeners(ev.name)) == 0 {
		return
	}
	st.events.push(func() {
		data := ev.data()
		for _, l := range rt.listeners(ev.name) {
			if l.hears("") {
				st.deliver(l, ev, data)
			}
		}
	})
}

func (st *seat) deliver(l *listener, ev event, data any) {
	e, returned := l.o.errand(st), make(chan struct{})
	if ev.endOf != nil {
		e.nextRun = func() context.Context { return ev.endOf }
	}
	go func() {
		defer close(returned)
		defer e.release()
		e.fail(l.o, e.do(e.ctx, l.o, func(c *call) error {
			table := c.encode(data).(*lua.LTable)
			table.RawSetString("session_id", lua.LString(st.s.ID))
			for _, key := range ev.private {
				if !l.o.Grants.Has(pack.SessionRead) {
					table.RawSetString(key, lua.LNil)
				}
			}
			return l.call(c, ev.name, "", table)
		}))
	}()
	if ev.endOf != nil && l.o.wakes.Load() { // It, or a task of its, may ask for another turn.
		_ = await(ev.endOf, e.ctx.Done())
	}
	awaitFor(listenerPatience, returned)
}
