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
	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
	"maki/session"
)

func packAPI() topic {
	return topic{"Packages", "", []*function{
		def("pack.add(specs, opts?)", addPackages, "Installs packages from git once the user's own init.lua has ended. A spec is a URL, or `{src, name, version, data}`. "+
			"load may be false, or a function that is called with `{spec, path}` in place of loading.").throws(),
		def("pack.get(names?)", getPackages, "Describes the packages."),
		def("packadd(name)", loadPackage, "Loads an approved package that is not loaded, once the caller has ended.").throws(),
	}}
}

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

type packageSpec struct {
	Src     string     `lua:"src,required"`
	Name    string     `lua:"name"`
	Version string     `lua:"version,omitzero"`
	Data    lua.LValue `lua:"data,omitzero"`
}

type addOptions struct {
	Confirm *bool      `lua:"confirm"`
	Load    lua.LValue `lua:"load"`
}

func addPackages(c *call, specs lua.LValue, opts addOptions) error {
	if c.o.kind != userInit || !c.o.loading() {
		return errors.New("only your own init.lua may call it, as it loads")
	}
	items := []lua.LValue{specs}
	if list, ok := specs.(*lua.LTable); ok && list.RawGetString("src") == lua.LNil {
		items = bind.Items(list)
	}
	for _, item := range items {
		written := packageSpec{Src: lua.LVAsString(item)}
		if err := bind.Decode(item, &written); item.Type() != lua.LTString && err != nil {
			return bind.Under("a spec", err)
		}
		spec, err := pack.Spec{Src: written.Src, Name: written.Name, Version: written.Version}.Complete()
		p := &parcel{Spec: spec, data: written.Data, unasked: opts.Confirm != nil && !*opts.Confirm, dormant: opts.Load == lua.LFalse, declarer: c.o}
		if p.loader, _ = opts.Load.(*lua.LFunction); err == nil {
			err = c.rt.declare(p, c.rt.m.Store().Placed())
		}
		if err != nil { // The rest of the file still counts.
			c.rt.complain(fmt.Sprintf("%smaki.pack.add: %v.", vm.Where(c.L), err))
		}
	}
	return nil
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
	store, pkg, err := rt.m.Store(), p.pkg, error(nil)
	store.Environ = rt.environ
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
		p.declarer.callBack(nil, p.loader, p.info(*rt.progressOf(p)))
	case !p.dormant:
		rt.activate(p, rt.compilePackage(p))
	}
}

func (rt *runtime) progressOf(p *parcel) *progress {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return new(*p.progress)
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
		if first = pr.state == dormant; first {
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

// askApprovals asks about each package once in a session, and not at all after a no.
func (st *seat) askApprovals(ctx context.Context, rt *runtime) error {
	asked := false
	for _, p := range rt.parcelList() {
		if p.state != unapproved || st.asked[p.parcel] {
			continue
		}
		choice, err := st.askApproval(ctx, p.pkg, "")
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		st.asked[p.parcel], asked = true, true
		switch {
		case rt.progressOf(p.parcel).state != unapproved: // Another session has had its answer first.
		case choice.Allows():
			rt.admit(p.parcel)
		case choice != session.Unanswered:
			rt.advance(p.parcel, func(pr *progress) { pr.state = declined })
		}
	}
	if asked {
		rt.settlePending(true)
		return st.load(ctx)
	}
	return nil
}

// askApproval asks about a package or, with a review, about its update. A yes for always is saved.
func (st *seat) askApproval(ctx context.Context, pkg *pack.Package, review string) (session.Choice, error) {
	store := st.m.Store()
	q := session.Question{Detail: strings.TrimSpace(store.Describe(pkg) + "\n\n" + review), Options: []session.Option{
		{Choice: session.AllowAlways, Label: "Approve"}, {Choice: session.AllowOnce, Label: "Allow until a reload or restart"}, {Choice: session.RejectOnce, Label: "Not now"},
	}}
	q.Call.Name, q.Call.Title = "package", fmt.Sprintf("Approve the package %s (%s)?", pkg.Name, cmp.Or(strings.Join(pkg.Request.Beyond(pack.Request{}), ", "), "no permissions"))
	if review != "" {
		q.Call.Title = "Update the package " + pkg.Name + "?"
		q.Options = []session.Option{{Choice: session.AllowOnce, Label: "Update"}, {Choice: session.RejectOnce, Label: "Keep this revision"}}
	}
	choice, err := st.s.Confirm(ctx, q, "Approved.", "Not approved.")
	if err == nil && (choice == session.AllowAlways || review != "" && choice.Allows()) {
		err = store.Approve(pkg)
	}
	return choice, err
}

type packageInfo struct {
	Spec   packageSpec `lua:"spec"`
	Path   string      `lua:"path,omitzero"`
	Rev    string      `lua:"rev,omitzero"`
	Active bool        `lua:"active"`
}

func (p *parcel) info(pr progress) packageInfo {
	info := packageInfo{Spec: packageSpec{p.Src, p.Name, p.Version, p.data}, Active: pr.state == active}
	if pr.pkg != nil {
		info.Path, info.Rev = pr.pkg.Dir, pr.pkg.Rev
	}
	return info
}

func getPackages(c *call, names []string) (found []packageInfo, err error) {
	for _, p := range c.rt.parcelList() {
		if names == nil || slices.Contains(names, p.Name) {
			info := p.parcel.info(p.progress)
			if c.o != p.parcel.declarer && c.o.name != p.Name {
				info.Spec.Data = nil
			}
			found = append(found, info)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(found, func(info packageInfo) bool { return info.Spec.Name == name }) {
			return nil, fmt.Errorf("there is no package named %q", name)
		}
	}
	return found, nil
}

func loadPackage(c *call, name string) error {
	rt := c.rt
	if c.o.kind != packaged && c.o.loading() { // The packages are not known yet.
		rt.wanted = append(rt.wanted, name)
		return nil
	}
	i := slices.IndexFunc(rt.parcelList(), func(p parcelView) bool { return p.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no package named %q", name)
	}
	p := rt.parcelList()[i].parcel
	c.atEnd = append(c.atEnd, func() {
		if rt.progressOf(p).state == dormant {
			rt.activate(p, rt.compilePackage(p))
			rt.changed()
		}
	})
	return nil
}
