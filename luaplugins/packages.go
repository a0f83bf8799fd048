package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/internal/text"
	"maki/luaplugins/pack"
)

// standing is how far a package has come.
type standing int

const (
	unread     standing = iota
	unapproved          // The user has yet to answer.
	declined
	dormant // It loads when asked for.
	active
	failed
	disabled
)

// parcel is a package as a runtime has it.
type parcel struct {
	pack.Spec
	data      lua.LValue
	unasked   bool // Its installation needs no question of its own.
	dormant   bool
	loader    *lua.LFunction
	declarer  *owner
	*progress // Guarded by the runtime's mutex.
}

type progress struct {
	pkg    *pack.Package
	state  standing
	claims []string // The providers that it owns.
	why    error    // It has failed.
}

// declare adds a package from git, unless its name is another's.
func (rt *runtime) declare(p *parcel, placed []*pack.Package) error {
	rt.m.mu.Lock()
	removed := rt.m.removed[p.Name]
	rt.m.mu.Unlock()
	rt.mu.Lock()
	defer rt.mu.Unlock()
	i := slices.IndexFunc(rt.parcels, func(other *parcel) bool { return strings.EqualFold(other.Name, p.Name) })
	switch {
	case removed, i >= 0 && rt.parcels[i].Spec == p.Spec:
	case i >= 0, slices.ContainsFunc(placed, func(other *pack.Package) bool { return strings.EqualFold(other.Name, p.Name) }):
		return fmt.Errorf("another package is named %s; give this one a name of its own", p.Name)
	case pack.Reserved(p.Name):
		return fmt.Errorf("%s is the name of a part of Maki; give the package another", p.Name)
	default:
		p.progress = new(progress)
		rt.parcels = append(rt.parcels, p)
	}
	return nil
}

// findPackages adds those that no init.lua names. It reads none of them.
func (rt *runtime) findPackages() {
	store := rt.m.Store()
	placed := store.Placed()
	added, err := store.Added()
	if err != nil {
		rt.complain(err.Error())
	}
	for _, spec := range added {
		if !slices.ContainsFunc(rt.parcelList(), func(p parcelView) bool { return p.Name == spec.Name }) {
			if err := rt.declare(&parcel{Spec: spec}, placed); err != nil {
				rt.complain(fmt.Sprintf("%s: %v.", pack.AddedFile, err))
			}
		}
	}
	for _, p := range placed {
		if slices.ContainsFunc(rt.parcelList(), func(other parcelView) bool { return other.Name == p.Name }) {
			rt.complain(fmt.Sprintf("%s is not loaded, as another package is named %s.", p.Dir, p.Name))
			continue
		}
		rt.mu.Lock()
		rt.parcels = append(rt.parcels, &parcel{Spec: p.Spec, dormant: p.Optional, progress: &progress{pkg: p}})
		rt.mu.Unlock()
	}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	for _, p := range rt.parcels {
		p.dormant = p.dormant && !slices.Contains(rt.wanted, p.Name)
	}
	rt.pending = len(rt.parcels) > 0
}

// parcelView is a parcel at one moment.
type parcelView struct {
	pack.Spec
	progress
	parcel *parcel
}

func (rt *runtime) parcelList() []parcelView {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return mapped(rt.parcels, func(p *parcel) parcelView { return parcelView{p.Spec, *p.progress, p} })
}

func (rt *runtime) advance(p *parcel, change func(*progress)) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	change(p.progress)
}

// await starts the loading of packages, and waits until all that can load unasked has.
func (rt *runtime) await(ctx context.Context) error {
	rt.loadOnce.Do(func() {
		if len(rt.parcelList()) == 0 {
			close(rt.loaded)
			return
		}
		go func() {
			defer close(rt.loaded)
			rt.loadPackages()
		}()
	})
	return await(ctx, rt.loaded)
}

// loadPackages fetches and compiles side by side, and runs in order.
func (rt *runtime) loadPackages() {
	var (
		parcels   = rt.parcelList()
		readied   = make([]*readiedPackage, len(parcels))
		preparing sync.WaitGroup
	)
	for i, p := range parcels {
		preparing.Go(func() {
			if rt.install(p.parcel) && !p.parcel.dormant && p.parcel.loader == nil {
				readied[i] = rt.compilePackage(p.parcel)
			}
		})
	}
	preparing.Wait()
	for i, p := range rt.parcelList() {
		if readied[i] != nil {
			rt.activate(p.parcel, readied[i])
		} else if p.state == dormant {
			rt.admit(p.parcel)
		}
	}
	rt.settlePending(false)
}

// install reports whether a package is on disk and approved.
func (rt *runtime) install(p *parcel) bool {
	if name := plainName(p.Name); rt.setup.Disabled[name] && !config.IsBuiltIn(name) {
		rt.advance(p, func(pr *progress) { pr.state = disabled })
		return false
	}
	store := rt.m.Store()
	store.Environ = rt.environ
	pkg := p.pkg
	var err error
	if p.Src == "" {
		pkg.ReadManifest()
	} else {
		pkg, err = store.Install(rt.ctx, p.Spec)
	}
	given, known, approvalErr := store.Approved(p.Spec)
	if err == nil && pkg.Fault != nil {
		if _, skip := errors.AsType[*pack.Unsuited](pkg.Fault); skip {
			err = pkg.Fault
		} else {
			rt.complain(fmt.Sprintf("%v. Until that is mended, the package %s has no permissions.", pkg.Fault, p.Name))
		}
	}
	// What it has been given stays its own while it cannot load, so that no other gets its keys.
	now := progress{pkg: pkg, state: unapproved, claims: given.Providers, why: cmp.Or(err, approvalErr)}
	switch {
	case now.why != nil:
		now.state = failed
		rt.complain(fmt.Sprintf("The package %s did not load: %v", p.Name, now.why))
	case p.Src == "", (known || p.unasked) && pkg.Request.Beyond(given) == nil:
		now.state = dormant
	}
	if pkg != nil && (p.Src == "" || now.state == dormant && pkg.Fault == nil) {
		now.claims = pkg.Request.Providers
	}
	rt.advance(p, func(pr *progress) { *pr = now })
	return now.state == dormant
}

// admit does with an approved package what its declaration says.
func (rt *runtime) admit(p *parcel) {
	rt.advance(p, func(pr *progress) { pr.state = dormant })
	switch {
	case p.loader != nil:
		p.declarer.callBack(nil, p.loader, p.info(rt.progressOf(p)))
	case !p.dormant:
		rt.activate(p, rt.compilePackage(p))
	}
}

func (rt *runtime) progressOf(p *parcel) progress {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return *p.progress
}

type readiedPackage struct {
	o      *owner
	chunks []chunk
}

func (rt *runtime) compilePackage(p *parcel) *readiedPackage {
	pkg := rt.progressOf(p).pkg
	o := rt.newOwner(p.Name, packaged, pkg.Request, readUnder(pkg.Dir))
	return &readiedPackage{o, mapped(pkg.Files(), func(path string) chunk {
		f, err := config.ReadFile(path)
		if err != nil {
			return chunk{err: err}
		}
		return o.compile(f)
	})}
}

// activate loads a package, unless another caller has got to it first.
func (rt *runtime) activate(p *parcel, r *readiedPackage) {
	first := false
	rt.advance(p, func(pr *progress) {
		if pr.state == dormant {
			first = true
			pr.state, pr.claims = active, r.o.Providers
		}
	})
	if !first {
		return
	}
	if err := r.o.load(r.chunks...); err != nil && rt.ctx.Err() == nil {
		rt.advance(p, func(pr *progress) { pr.state, pr.why = failed, err })
		rt.complain(fmt.Sprintf("The plugin %s did not load: %v", p.Name, text.Head(err.Error(), 2000)))
	}
}

// settlePending tells the sessions how the packages stand. Until a user has been asked, one that is not approved may yet load.
func (rt *runtime) settlePending(asked bool) {
	rt.mu.Lock()
	rt.pending = !asked && slices.ContainsFunc(rt.parcels, func(p *parcel) bool { return p.state == unapproved })
	rt.mu.Unlock()
	rt.changed()
}
