package luaplugins

import (
	"context"
	"sync"
	"sync/atomic"

	"maki/internal/text"
	"maki/providers"
	"maki/session"
	"maki/tools"
)

// seat is the feature in one session.
type seat struct {
	m      *Manager
	s      *session.Session
	rt     atomic.Pointer[runtime]
	live   atomic.Bool // Its client knows of it.
	events queue
	watch  watcher // Only listen uses it.
	status atomic.Pointer[string]
	// notices weighs what plugins have sent since the last request: one for each, and for each KiB.
	notices atomic.Int64
	asked   map[*parcel]bool                 // Only ready uses it.
	filled  atomic.Pointer[map[*hint]string] // What functions last gave for its prompts.

	holding sync.Mutex // Held while notices go to the session, which keeps them in order. It guards held.
	held    []heldNotice

	mu            sync.Mutex
	subagents     []*subagent
	warned        map[string]bool
	pluginPrompts []string // Prompts from plugins that have yet to be admitted.
}

// Extension adds Lua to a session.
func (m *Manager) Extension(s *session.Session) session.Feature {
	st := &seat{m: m, s: s, asked: map[*parcel]bool{}, warned: map[string]bool{}, watch: watcher{calls: map[string]*watchedCall{}}}
	m.mu.Lock()
	m.seats[s.ID] = st
	m.mu.Unlock()
	context.AfterFunc(s.Context(), func() { m.leave(st) })
	return session.Feature{
		Commands:      st.packCommands(),
		Late:          st.offer,
		Warm:          st.warm,
		Ready:         st.ready,
		Close:         st.close,
		Examine:       st.examine,
		Listen:        st.listen,
		Frame:         st.frame,
		Guide:         st.guide,
		Drive:         st.drive,
		BeforeRequest: st.beforeRequest,
		AfterRun:      st.afterRun,
		Filters: session.Filters{
			Admit:    st.admit,
			Rewrite:  st.rewrite,
			Decide:   st.decide,
			Review:   st.review,
			Prolong:  st.prolong,
			Compact:  st.compact,
			Collapse: st.collapse,
		},
	}
}

// settle moves the seat to the runtime that its session's configuration came from.
func (st *seat) settle() *runtime {
	rt := st.s.Profile().Source.(*runtime)
	st.rt.Store(rt)
	return rt
}

func (st *seat) offer() ([]*tools.Tool, []session.Command) {
	rt := st.settle()
	return mapped(rt.tools(), func(t *luaTool) *tools.Tool { return t.tool(st) }),
		mapped(collect(rt, func(o *owner) []*command { return o.commands }), func(c *command) session.Command { return c.command(st) })
}

// refresh has the session take up what its runtime offers now.
func (st *seat) refresh() {
	if st.s.Context().Err() == nil && st.s.Configure() == nil { // The next prompt reports a broken file.
		st.s.Refresh()
	}
}

func (st *seat) warm(ctx context.Context) {
	if st.rt.Load().ctx.Err() != nil {
		st.refresh()
	}
	_ = st.load(ctx) // The caller sees to its own context.
}

// load waits for all that can load unasked.
func (st *seat) load(ctx context.Context) error {
	st.live.Store(true)
	rt := st.settle()
	if err := rt.await(ctx); err != nil {
		return err
	}
	st.catchUp(rt)
	if rt.loadBundled(st.s.Catalog(), st.s.ModelSpec()) {
		rt.changed()
	}
	st.focus(rt)
	return nil
}

func (st *seat) catchUp(rt *runtime) {
	if st.s.Profile() != rt.profile.Load() {
		st.refresh()
	}
}

func (st *seat) ready(ctx context.Context) error {
	if err := st.load(ctx); err != nil {
		return err
	}
	rt := st.rt.Load()
	if err := st.askApprovals(ctx, rt); err != nil {
		return err
	}
	for _, warning := range rt.warnings() {
		st.s.Warn(warning)
	}
	st.describeTools(ctx, rt)
	st.fillPrompts(ctx, rt)
	if rt.fatal != nil {
		return nil // The session reports that one.
	}
	return rt.checkNames()
}

// warn shows a warning now, unless the session has had it.
func (st *seat) warn(warning string) {
	warning = text.Line(st.m.host.Secrets.Mask(warning), 1000)
	st.mu.Lock()
	fresh := !st.warned[warning] && len(st.warned) < 100
	if fresh {
		st.warned[warning] = true
	}
	st.mu.Unlock()
	if fresh && st.s.Context().Err() == nil {
		st.s.Show(session.Notice{Text: warning, Warning: true})
	}
}

func (st *seat) beforeRequest(ctx context.Context, _ providers.Model) {
	if session.TaskOf(ctx) == "" { // A listener may be what waits for the subagent.
		if rt := st.rt.Load(); rt.ctx.Err() != nil || !closed(rt.loaded) { // Another session has had the Lua reloaded.
			st.warm(ctx)
		}
		st.notices.Store(0)
		st.events.flush(ctx)
	}
}

func (st *seat) close(why session.Ending) {
	reason := "shutdown"
	switch {
	case why == session.Closed:
		reason = "delete"
	case why == session.Replaced:
		reason = "replaced"
	case st.m.host.Settings.Script:
		reason = "completed"
	}
	rt := st.rt.Load()
	st.end(rt, reason)
	// Those that have ended go too, or they would keep the session in memory.
	st.m.jobs.stopAll(func(j *job) bool { return j.seat == st || j.startedIn == st.s.ID && !j.running() })
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.focused == st {
		rt.focused = nil
	}
}
