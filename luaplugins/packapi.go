package luaplugins

import (
	"errors"
	"fmt"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
)

func packAPI() topic {
	return topic{"Packages", "", []*function{
		def("pack.add(specs, opts?)", addPackages, "Installs packages from git once the user's own init.lua has ended. A spec is a URL, or `{src, name, version, data}`. "+
			"load may be false, or a function that is called with `{spec, path}` in place of loading.").throws(),
		def("pack.get(names?)", getPackages, "Describes the packages."),
		def("packadd(name)", loadPackage, "Loads an approved package that is not loaded, once the caller has ended.").throws(),
	}}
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
		p := &parcel{Spec: spec, data: written.Data, unasked: !valueOr(opts.Confirm, true), dormant: opts.Load == lua.LFalse, declarer: c.o}
		p.loader, _ = opts.Load.(*lua.LFunction)
		if err == nil {
			err = c.rt.declare(p, c.rt.m.Store().Placed())
		}
		if err != nil { // The rest of the file still counts.
			c.rt.complain(fmt.Sprintf("%smaki.pack.add: %v.", vm.Where(c.L), err))
		}
	}
	return nil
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
	parcels := rt.parcelList()
	i := slices.IndexFunc(parcels, func(p parcelView) bool { return p.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no package named %q", name)
	}
	p := parcels[i].parcel
	c.atEnd = append(c.atEnd, func() {
		if rt.progressOf(p).state == dormant {
			rt.activate(p, rt.compilePackage(p))
			rt.changed()
		}
	})
	return nil
}
