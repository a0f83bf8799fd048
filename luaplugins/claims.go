package luaplugins

import (
	"errors"
	"fmt"
	"slices"

	"maki/internal/config"
	"maki/luaplugins/bundled"
	"maki/luaplugins/pack"
	"maki/providers/registry"
)

// holderLocked returns the name of the plugin that the user has given a provider's name to, or "".
func (rt *runtime) holderLocked(slug string) string {
	switch r := rt.reserved()[slug]; {
	case r.Taken:
		return ""
	case r.Plugin != "":
		return r.Plugin
	}
	for _, claim := range rt.claimsLocked() {
		if claim.Slug == slug {
			return claim.Owner
		}
	}
	return ""
}

// claimsLocked lists the names that plugins ask to own, each with what to say if it is not served.
func (rt *runtime) claimsLocked() (claims []*registry.Plugin) {
	add := func(name string, slugs []string, why error) {
		for _, slug := range slugs {
			claims = append(claims, &registry.Plugin{Slug: slug, Owner: name, Granted: true, Err: why})
		}
	}
	unserved := errors.New("has not registered it")
	for _, o := range rt.owners {
		if o.kind == userInit || o.kind == projectInit {
			add(o.name, o.Providers, unserved)
		}
	}
	for _, p := range rt.parcels {
		switch {
		case p.state == failed:
			add(p.Name, p.claims, fmt.Errorf("did not load: %w", p.why))
		case p.state == unapproved, p.state == declined:
			add(p.Name, p.claims, errors.New("is waiting for approval"))
		case p.state == active, p.state == dormant && !p.dormant:
			add(p.Name, p.claims, unserved)
		}
	}
	return claims
}

func (rt *runtime) holds(o *owner, slug string) bool {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	holder := rt.holderLocked(slug)
	return plainName(holder) == plainName(o.name) && o.kind != builtIn || holder == "" && o.kind == builtIn && o.name == slug
}

// providersLocked returns what serves each name, and the names that are owned but not served.
func (rt *runtime) providersLocked() (all []*registry.Plugin) {
	for _, o := range rt.owners {
		for _, p := range o.providers {
			if holder := rt.holderLocked(p.Slug); o.ready && (holder == "" || o.kind != builtIn && plainName(holder) == plainName(o.name)) {
				all = append(all, p)
			}
		}
	}
	for _, claim := range rt.claimsLocked() {
		if plainName(rt.holderLocked(claim.Slug)) == plainName(claim.Owner) && !hasSlug(all, claim.Slug) {
			all = append(all, claim)
		}
	}
	return all
}

func hasSlug(plugins []*registry.Plugin, slug string) bool {
	return slices.ContainsFunc(plugins, func(p *registry.Plugin) bool { return p.Slug == slug })
}

// loadBundled loads the bundled providers that are wanted, and reports whether there were any.
func (rt *runtime) loadBundled(catalog *registry.Catalog, spec string) (loaded bool) {
	rt.bundling.Lock()
	defer rt.bundling.Unlock()
	for _, slug := range registry.Pluggable {
		if rt.bundled[slug] || rt.setup.Disabled[plainName(slug)] || rt.ctx.Err() != nil {
			continue
		}
		if catalog.PluginOf(slug) != nil || !catalog.Wants(slug, spec) {
			continue
		}
		source, host := bundled.Provider(slug)
		request := pack.Request{Grants: pack.Net | pack.Env, Hosts: []string{host}}
		o := rt.newOwner(slug, builtIn, request, func(string) (config.File, error) { return config.File{}, nil })
		if err := o.load(o.compile(config.File{Path: slug + ".lua", Text: source})); err != nil {
			rt.complain(o.blame(err).Error())
		}
		rt.bundled[slug] = true
		loaded = true
	}
	if loaded {
		rt.publish()
	}
	return loaded
}

// slugs are the providers that an owner has.
func (o *owner) slugs() []string {
	o.rt.mu.Lock()
	slugs := mapped(o.providers, func(p *registry.Plugin) string { return p.Slug })
	o.rt.mu.Unlock()
	return append(slugs, slices.DeleteFunc(slices.Clone(o.Providers), func(slug string) bool { return !o.rt.holds(o, slug) })...)
}

// userBases returns the base URLs that the user has set for the caller's providers.
func (c *call) userBases() []string {
	return mapped(c.o.slugs(), func(slug string) string { return c.rt.reserved()[slug].ChosenBase(c.env(), slug) })
}
