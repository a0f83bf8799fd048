// Package luaplugins runs users' Lua: init.lua, packages, and the maki API that
// they call.
//
// A runtime is one VM with all that is loaded in it. Folders share the user's,
// except that a project with an init.lua has one of its own, so nothing of that
// project can reach another. A seat is a session's place in a runtime, and an
// owner is an init.lua or a package, with its own globals and grants. An errand is
// one callback into Lua with all that it starts, and a task is one Lua thread of an errand.
//
// Lua values are touched only under the VM's lock. The Go side of what has been
// registered is guarded by the runtime's mutex, which is never held while Lua
// runs or a session is called.
//
// It may import luaplugins/bind, luaplugins/bundled, luaplugins/pack, luaplugins/vm, session,
// tools, providers and internal.
package luaplugins

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"maki/internal/config"
	"maki/luaplugins/pack"
	"maki/providers/registry"
	"maki/session"
)

// Manager owns the Lua of a process. Its Extension must be the last of a host's,
// so that built-in names stay.
type Manager struct {
	ctx     context.Context
	host    *session.Host
	jobs    jobTable
	clients sync.Map // Guarded HTTP clients, by what they allow.
	closing sync.WaitGroup

	mu       sync.Mutex
	runtimes map[string]*runtime // By project root; "" is the user's.
	seats    map[string]*seat    // By session.
	removed  map[string]bool     // Packages that init.lua names, but that have been deleted since the last reload.
}

// Attach makes m the scripts of a host. It must be called before any session opens.
func (m *Manager) Attach(ctx context.Context, host *session.Host) {
	host.Scripts = m
	m.host = host
	m.ctx = context.WithoutCancel(ctx) // Plugins hear of the end, so they outlast it.
	m.runtimes, m.seats, m.removed = map[string]*runtime{}, map[string]*seat{}, map[string]bool{}
}

// Profile implements session.Scripts.
func (m *Manager) Profile(project *config.Project) *session.Profile {
	return m.runtimeFor(project).profile.Load()
}

// Settle implements session.Scripts.
func (m *Manager) Settle(ctx context.Context, catalog *registry.Catalog) []string {
	rt := m.runtimeFor(nil)
	_ = rt.await(ctx) // The caller sees to its own context.
	rt.loadBundled(catalog, m.host.Settings.Model)
	return rt.warnings()
}

// runtimeFor returns the runtime of a trusted project, which may be nil. If its
// init files have changed, a new one takes the place of the old.
func (m *Manager) runtimeFor(project *config.Project) *runtime {
	src := m.read(project)
	m.mu.Lock()
	rt := m.runtimes[src.root()]
	if rt == nil || !rt.source.equal(src) {
		if old := rt; old != nil {
			m.closing.Go(func() { m.retire(old) })
		}
		rt = newRuntime(m, src)
		m.runtimes[src.root()] = rt
	}
	m.mu.Unlock()
	rt.begun.Do(rt.runInit)
	return rt
}

// source is the init files that a runtime is made of.
type source struct {
	init    config.File
	project *config.Project // Only one with an init.lua.
	err     error
}

func (m *Manager) read(project *config.Project) (src source) {
	if m.host.Settings.NoPlugins {
		return src
	}
	if project != nil && project.File(config.InitFile).Text != "" {
		src.project = project
	}
	src.init, src.err = config.ReadFile(filepath.Join(m.host.Dirs.Config, config.InitFile))
	return src
}

func (s source) root() string {
	if s.project == nil {
		return ""
	}
	return s.project.Root
}

func (s source) equal(other source) bool {
	return s.init == other.init && (s.err == nil) == (other.err == nil) && (s.project == nil || s.project.Digest() == other.project.Digest())
}

// retire ends a runtime that is out of date, and moves its sessions on.
func (m *Manager) retire(rt *runtime) {
	seats := rt.seats()
	var ending sync.WaitGroup
	for _, st := range seats {
		ending.Go(func() { st.end(rt, "reload") })
	}
	ending.Wait()
	rt.close()
	for _, st := range seats {
		st.s.Go(st.warm)
	}
}

func (m *Manager) takeRuntimes() []*runtime {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer clear(m.runtimes)
	return slices.Collect(maps.Values(m.runtimes))
}

// reload ends every runtime, so that all Lua is read again.
func (m *Manager) reload() {
	for _, rt := range m.takeRuntimes() {
		m.retire(rt)
	}
}

// leave forgets a session, and a project's runtime with the last of its sessions.
func (m *Manager) leave(st *seat) {
	rt := st.rt.Load()
	m.mu.Lock()
	if m.seats[st.s.ID] == st {
		delete(m.seats, st.s.ID)
	}
	unused := rt != nil && rt.source.project != nil && m.runtimes[rt.source.root()] == rt &&
		!slices.ContainsFunc(slices.Collect(maps.Values(m.seats)), func(other *seat) bool { return other.rt.Load() == rt })
	if unused {
		delete(m.runtimes, rt.source.root())
	}
	m.mu.Unlock()
	if unused {
		rt.close()
	}
}

// Close ends all Lua, and waits for the processes that it started.
func (m *Manager) Close() {
	m.closing.Wait()
	for _, rt := range m.takeRuntimes() {
		rt.close()
	}
	m.jobs.stopAll(func(*job) bool { return true })
}

// Store returns the user's packages.
func (m *Manager) Store() pack.Store {
	return pack.Store{Dirs: m.host.Dirs, Environ: func() []string { return m.runtimeFor(nil).environ() }}
}

// Declared lists the packages that init.lua and `maki pack add` name, without fetching any.
func (m *Manager) Declared() (specs []pack.Spec, err error) {
	rt := m.runtimeFor(nil)
	for _, p := range rt.parcelList() {
		if p.Src != "" {
			specs = append(specs, p.Spec)
		}
	}
	return specs, errors.Join(rt.profile.Load().Err, rt.initFault)
}

// Named reports whether the user's init.lua names a package.
func (m *Manager) Named(name string) bool {
	return slices.ContainsFunc(m.runtimeFor(nil).parcelList(), func(p parcelView) bool { return p.Name == name && p.parcel.declarer != nil })
}
