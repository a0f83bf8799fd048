package luaplugins

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/luaplugins/bundled"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
	"maki/providers/registry"
	"maki/session/permission"
)

// kind is where an owner comes from. The first two are their owners' names too.
type kind string

const (
	userInit    kind = "user"
	projectInit kind = "project"
	packaged    kind = "package"
	builtIn     kind = "bundled"
)

// loadLimit bounds a load that waits.
const loadLimit = 30 * time.Second

// owner is an init.lua or a package: one set of globals and grants.
type owner struct {
	name string
	kind kind
	pack.Request
	rt     *runtime
	read   func(name string) (config.File, error) // From its folder.
	ctx    context.Context                        // Ends when it is unloaded.
	cancel context.CancelCauseFunc
	loaded chan struct{}

	// wakes says that its code speaks of starting a turn, and so is worth waiting for.
	wakes atomic.Bool
	tasks atomic.Int32

	// Guarded by the VM's lock.
	env      *lua.LTable
	modules  map[string]lua.LValue
	running  []string          // The files and modules being run, innermost last.
	sources  map[string]string // Of an init.lua and its modules, by path.
	declared map[string]bool   // The options that it has registered, as plugin.key.
	setUp    bool

	// Guarded by the runtime's mutex.
	ready bool // Its load has ended well.
	registered
}

// registered is what an owner has added.
type registered struct {
	tools     []*luaTool
	commands  []*command
	hints     []*hint
	listeners []*listener
	layers    []*layer
	slots     []*slot
	actions   []*action
	rules     []permission.Rule
	levels    []level
	providers []*registry.Plugin
	notifier  []*notifier // One at most.
	count     int
}

func (rt *runtime) newOwner(name string, kind kind, request pack.Request, read func(string) (config.File, error)) *owner {
	o := &owner{
		name: name, kind: kind, Request: request, rt: rt, read: read, loaded: make(chan struct{}),
		modules: map[string]lua.LValue{}, sources: map[string]string{}, declared: map[string]bool{},
	}
	o.ctx, o.cancel = context.WithCancelCause(rt.ctx)
	return o
}

// String names it to the user.
func (o *owner) String() string {
	switch o.kind {
	case userInit:
		return config.InitFile
	case projectInit:
		return ".maki/" + config.InitFile
	}
	return o.name
}

// blame adds its name to an error.
func (o *owner) blame(err error) error { return fmt.Errorf("plugin %s: %w", o, err) }

// definedAt adds a function's file and line to an error about what it has returned.
func definedAt(fn lua.LValue, err error) error {
	if f, ok := fn.(*lua.LFunction); ok && f.Proto != nil && err != nil {
		return fmt.Errorf("%s:%d: %w", f.Proto.SourceName, f.Proto.LineDefined, err)
	}
	return err
}

func readUnder(dir string) func(string) (config.File, error) {
	return func(name string) (config.File, error) { return config.ReadFile(filepath.Join(dir, name)) }
}

// chunk is a file that is ready to run.
type chunk struct {
	config.File
	proto *lua.FunctionProto
	err   error
}

var wakingWords = []string{"wake", "session.prompt", "run_command"}

// compile needs no lock.
func (o *owner) compile(f config.File) chunk {
	if o.Grants.Has(pack.Agent) && slices.ContainsFunc(wakingWords, func(word string) bool { return strings.Contains(f.Text, word) }) {
		o.wakes.Store(true)
	}
	proto, err := vm.Compile(f.Path, []byte(f.Text))
	return chunk{f, proto, err}
}

// load runs an owner's files. What they register counts only if all of them succeed.
func (o *owner) load(chunks ...chunk) error {
	rt := o.rt
	rt.mu.Lock()
	rt.owners = append(rt.owners, o)
	rt.mu.Unlock()
	e := o.errand(nil)
	defer e.release()
	err := e.doWithin(o, loadLimit, func(c *call) error {
		o.env = vm.NewEnv(c.L)
		installAPI(c)
		for _, ch := range chunks {
			if _, err := c.run(strings.TrimSuffix(filepath.Base(ch.Path), ".lua"), ch); err != nil {
				return err
			}
		}
		return o.checkOptions()
	})
	rt.mu.Lock()
	defer rt.mu.Unlock()
	o.ready = err == nil
	if err != nil {
		rt.owners = slices.DeleteFunc(rt.owners, func(other *owner) bool { return other == o })
		o.cancel(errUnloaded)
	}
	close(o.loaded)
	return err
}

func (o *owner) loading() bool { return !closed(o.loaded) }

func (c *call) run(name string, ch chunk) ([]lua.LValue, error) {
	if ch.err != nil {
		return nil, ch.err
	}
	o := c.o
	if o.kind != packaged {
		o.sources[ch.Path] = ch.Text
	}
	o.running = append(o.running, name)
	defer func() { o.running = slices.DeleteFunc(o.running, func(other string) bool { return other == name }) }()
	return vm.Call(c.L, vm.Load(c.L, ch.proto, o.env), lua.LString(name))
}

// require finds a module among the bundled ones and the caller's own.
func require(c *call, name string) (lua.LValue, error) {
	o := c.o
	if module, seen := o.modules[name]; seen {
		if module == nil { // It is being loaded.
			return nil, fmt.Errorf("module '%s' requires itself", name)
		}
		return module, nil
	}
	f, err := o.findModule(name)
	if err != nil {
		return nil, err
	}
	o.modules[name] = nil
	defer func() {
		if o.modules[name] == nil {
			delete(o.modules, name)
		}
	}()
	results, err := c.run(name, o.compile(f))
	if err != nil {
		return nil, err
	}
	module := first(results)
	if module == lua.LNil {
		module = lua.LTrue
	}
	o.modules[name] = module
	return module, nil
}

func (o *owner) findModule(name string) (config.File, error) {
	if source, ok := bundled.Module(name); ok {
		return config.File{Path: name, Text: source}, nil
	}
	segments := strings.Split(strings.ReplaceAll(name, "/", "."), ".")
	path := filepath.Join(append([]string{config.ModulesDir}, segments...)...)
	if slices.Contains(segments, "") || !filepath.IsLocal(path) || strings.ContainsAny(name, `\:`) {
		return config.File{}, fmt.Errorf("module '%s' not found: a name is words joined by dots", name)
	}
	for _, candidate := range []string{path + ".lua", filepath.Join(path, config.InitFile)} {
		if f, err := o.read(candidate); err != nil || f.Text != "" {
			return f, err
		}
	}
	return config.File{}, fmt.Errorf("module '%s' not found: %s has neither %s.lua nor %[3]s/init.lua", name, o, filepath.ToSlash(path))
}

const maxRegistrations = 10_000

var errTooMany = errors.New("the plugin has registered too many things")

// register changes what the caller has registered. If that shows in sessions, they are told.
func (c *call) register(shows bool, change func(*registered)) error {
	c.rt.mu.Lock()
	c.o.count++
	full, ready := c.o.count > maxRegistrations, c.o.ready
	if !full {
		change(&c.o.registered)
	}
	c.rt.mu.Unlock()
	if full {
		return misuse{errTooMany}
	}
	c.changed = c.changed || shows && ready
	return nil
}
