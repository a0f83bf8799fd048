package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	lua "github.com/yuin/gopher-lua"
	"go.uber.org/zap"

	"maki/internal/config"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
	"maki/providers/registry"
	"maki/session"
)

// runtime is one VM, and all that is loaded in it.
type runtime struct {
	m       *Manager
	dirs    config.Dirs
	source  source
	ctx     context.Context
	cancel  context.CancelCauseFunc
	vm      func() *vm.VM // Nothing starts one but Lua to run.
	started atomic.Bool
	// Counts of what plugins have started, to bound loops of those.
	commandsOpen, sessionsOpen atomic.Int32
	guarded                    func() guard
	profile                    atomic.Pointer[session.Profile]

	begun, loadOnce sync.Once
	loaded          chan struct{} // Closed once the packages that need no answer have loaded.
	bundling        sync.Mutex    // Held while bundled plugins load. It guards bundled.
	bundled         map[string]bool

	// Fixed once the init files have run.
	settings
	reserved  func() map[string]registry.Reservation
	initFault error
	wanted    []string // Packages that an init file has asked for with packadd.

	// Guarded by the VM's lock.
	classes   map[string]*lua.LTable
	lastStart chan struct{} // Closed once the latest task to be spawned has begun.

	mu       sync.Mutex
	owners   []*owner
	parcels  []*parcel
	problems []string
	pending  bool // Packages may yet load.
	focused  *seat
	lastID   int
}

var errUnloaded = errors.New("the plugin was unloaded")

func newRuntime(m *Manager, src source) *runtime {
	rt := &runtime{
		m:        m,
		dirs:     m.host.Dirs,
		source:   src,
		loaded:   make(chan struct{}),
		settings: defaultSettings(),
		classes:  map[string]*lua.LTable{},
		bundled:  map[string]bool{},
	}
	rt.ctx, rt.cancel = context.WithCancelCause(m.ctx)
	rt.vm = sync.OnceValue(func() *vm.VM {
		rt.started.Store(true)
		return vm.New()
	})
	rt.guarded = sync.OnceValue(func() guard { return newGuard(rt.dirs) })
	rt.reserved = sync.OnceValue(func() map[string]registry.Reservation { return registry.Reservations(rt.dirs) })
	return rt
}

// runInit runs the init files, and finds out whether there are packages.
func (rt *runtime) runInit() {
	rt.fatal = rt.source.err
	if rt.source.init.Text != "" {
		manifest, err := config.ReadFile(filepath.Join(rt.dirs.Config, config.ManifestFile))
		rt.fatal = cmp.Or(rt.fatal, err)
		rt.runInitFile(userInit, rt.source.init, manifest, readUnder(rt.dirs.Config))
	}
	if p := rt.source.project; p != nil {
		read := func(name string) (config.File, error) { return p.File(name), nil }
		rt.runInitFile(projectInit, p.File(config.InitFile), p.File(config.ManifestFile), read)
	}
	if !rt.m.host.Settings.NoPlugins {
		rt.findPackages()
	}
	rt.publish()
}

func (rt *runtime) runInitFile(kind kind, init, manifest config.File, read func(string) (config.File, error)) {
	_, err := os.Stat(manifest.Path)
	request, err := pack.ParseManifest(manifest, err == nil, true)
	if _, skip := errors.AsType[*pack.Unsuited](err); !skip {
		if err != nil {
			rt.complain(fmt.Sprintf("%v. Until that is mended, init.lua has no permissions.", err))
		}
		o := rt.newOwner(string(kind), kind, request, read)
		if err = o.load(o.compile(init)); err == nil {
			return
		}
		// To go on without the settings could be to go on without a limit.
		if !o.setUp && strings.Contains(init.Text, "maki.setup") {
			rt.fatal = cmp.Or[error](rt.fatal, &config.Error{Source: config.InitFile, Err: fmt.Errorf("its settings were not read: %w", err)})
			return
		}
	}
	rt.initFault = cmp.Or[error](rt.initFault, &config.Error{Source: config.InitFile, Err: err})
	rt.complain(fmt.Sprintf("%s did not load: %v", init.Path, err))
}

// complain keeps something for each of the runtime's sessions to be told once.
func (rt *runtime) complain(problem string) {
	rt.m.host.Log.Warn("plugin", zap.String("problem", problem))
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if len(rt.problems) < 100 && !slices.Contains(rt.problems, problem) {
		rt.problems = append(rt.problems, problem)
	}
}

func (rt *runtime) warnings() []string {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	warnings := slices.Clone(rt.problems)
	for _, p := range rt.parcels {
		if p.state == unapproved || p.state == declined {
			warnings = append(warnings, fmt.Sprintf("The package %s is not loaded, as it is not approved. Run `maki pack approve %[1]s`, then /reload.", p.Name))
		}
	}
	return warnings
}

// publish makes a profile of how things stand.
func (rt *runtime) publish() {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	p := &session.Profile{Source: rt, Setup: rt.setup, Pending: rt.pending, Err: rt.fatal, Providers: rt.providersLocked()}
	for _, o := range rt.owners {
		if !o.ready {
			continue
		}
		p.Rules = append(p.Rules, o.rules...)
		for _, l := range o.levels {
			p.Levels = append(p.Levels, l.Level)
		}
	}
	rt.profile.Store(p)
}

// changed brings the sessions up to date with what is registered.
func (rt *runtime) changed() {
	rt.publish()
	for _, st := range rt.seats() {
		if st.live.Load() {
			st.refresh()
		}
	}
}

// seats returns the runtime's sessions, by id.
func (rt *runtime) seats() (seats []*seat) {
	rt.m.mu.Lock()
	defer rt.m.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(rt.m.seats)) {
		if st := rt.m.seats[id]; st.rt.Load() == rt {
			seats = append(seats, st)
		}
	}
	return seats
}

// collect joins what the owners that have loaded hold of something.
func collect[T any](rt *runtime, held func(*owner) []T) (all []T) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	for _, o := range rt.owners {
		if o.ready {
			all = append(all, held(o)...)
		}
	}
	return all
}

// env is the environment where no session is concerned.
func (rt *runtime) env() config.Env {
	env, _ := config.ReadEnv(rt.dirs, rt.source.project) // Sessions report a broken file.
	return env
}

// environ is the environment for a process where no session is concerned.
func (rt *runtime) environ() []string { return rt.m.host.ChildEnv(rt.env(), rt.profile.Load()) }

func (rt *runtime) close() {
	rt.cancel(errUnloaded)
	rt.m.jobs.stopAll(func(j *job) bool { return j.rt == rt && j.seat == nil })
	if rt.started.Load() {
		rt.vm().Close()
	}
}
