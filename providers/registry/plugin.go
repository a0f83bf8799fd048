package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/providers"
	"maki/providers/httpapi"
)

// Plugin is a provider that a plugin supplies, or only owns the name of. It does not change.
type Plugin struct {
	Slug, Owner string
	// Err says why it cannot be used. The name is the owner's all the same.
	Err error
	// Granted says that the user has given the owner the name, and so any key saved under it.
	Granted bool

	Name         string
	Codec, Base  string // A protocol, or else a built-in provider to speak as.
	BaseURL      string
	KeyVar       string // Without one, it needs no key.
	DefaultModel string
	LoginURL     string // Where a user gets a key.
	Plans        []Plan
	NoUsage      bool // Its server refuses stream_options.
	NoCap        bool // Its replies get no cap unless the user sets one.
	Lists        bool // It can be asked for its models.

	Models   []providers.Model
	Defaults providers.Model
	// Row returns what the plugin states of a model, and whether the provider takes that model.
	Row func(id string) (providers.Model, bool)
	// Serve lays the plugin's hooks over a wire. Chosen says that the user has set the base URL.
	Serve func(endpoint *httpapi.Endpoint, chosen bool, speak func(*httpapi.Endpoint) providers.Provider) providers.Provider
	// Login and Logout, if set, are the plugin's part in `maki auth`.
	Login, Logout func(context.Context, Terminal) error

	services map[string]*service // Guarded by the registry's lock. They go with it.
}

// Plan is a subscription with an address or a model of its own. `plan` in providers.toml picks it by its key.
type Plan struct {
	Key          string `lua:"key,required"`
	BaseURL      string `lua:"base_url"`
	DefaultModel string `lua:"default_model"`
}

// Terminal is how a plugin talks to a user who is logging in.
type Terminal struct {
	Print func(line string)
	Ask   func(label string, secret bool) (string, error)
}

// Metered is a provider that can tell how much of the user's plan is used.
type Metered interface {
	// Meter returns Markdown, or "" if it has nothing to tell.
	Meter(context.Context) (string, error)
}

// Pluggable are the built-in providers that a plugin may serve. Until one does, the generic client does.
var Pluggable = []string{"runinfra", "fireworks-ai"}

// Reservation is what Maki and providers.toml say of a provider's name.
type Reservation struct {
	Taken   bool   // No plugin may have it.
	Plugin  string // Only this one may.
	BaseURL string
}

// Reservations returns those of every name that has one.
func Reservations(dirs config.Dirs) map[string]Reservation {
	all := map[string]Reservation{}
	for _, e := range builtins() {
		all[e.slug] = Reservation{Taken: !slices.Contains(Pluggable, e.slug)}
	}
	var tables map[string]table
	f, _ := config.ReadFile(filepath.Join(dirs.Config, config.ProvidersFile))
	_ = f.DecodeTOML(&tables) // Open reports a broken file.
	for slug, t := range tables {
		custom := t.Protocol != "" && t.Plugin == "" && !slices.Contains(Pluggable, slug)
		all[slug] = Reservation{all[slug].Taken || custom, strings.TrimSpace(t.Plugin), strings.TrimSpace(t.BaseURL)}
	}
	return all
}

// ChosenBase returns the base URL that the user has set for a provider, if they have.
func (r Reservation) ChosenBase(env config.Env, slug string) string {
	return cmp.Or(env.Get(varName(slug, "BASE_URL")), r.BaseURL)
}

// Check returns an error unless the plugin names a protocol or a base that there is.
func (p *Plugin) Check() error {
	switch {
	case (p.Codec == "") == (p.Base == ""):
		return errors.New("exactly one of codec and base is required")
	case p.Codec != "" && !slices.Contains([]string{chatWire, responsesWire, anthropicWire, geminiWire}, p.Codec):
		return fmt.Errorf("codec is %q; use %s", p.Codec, protocols)
	case p.Base != "" && !slices.ContainsFunc(builtins(), func(e *entry) bool { return e.slug == p.Base }):
		return fmt.Errorf("base is %q, which is not a built-in provider", p.Base)
	}
	return nil
}

// Wire returns the protocol that the plugin speaks.
func (p *Plugin) Wire() string { return p.entry().wire }

func (p *Plugin) entry() *entry {
	e := &entry{wire: cmp.Or(p.Codec, chatWire)}
	for _, base := range builtins() {
		if base.slug == p.Base {
			e.wire, e.dialect, e.baseURL = base.wire, base.dialect, base.baseURL
		}
		if base.slug == p.Slug { // The variables that users know go on working, in their order.
			e.keyVars, e.name = base.keyVars, base.name
		}
	}
	if p.NoUsage {
		e.dialect = e.dialect.WithoutStreamOptions()
	}
	e.slug, e.plugin = p.Slug, p
	e.name = cmp.Or(p.Name, e.name, p.Slug)
	e.baseURL = cmp.Or(p.BaseURL, e.baseURL)
	e.keyOptional = p.KeyVar == "" && e.keyVars == nil && p.Err == nil
	e.keyVars = append(e.keyVars, cmp.Or(p.KeyVar, varName(p.Slug, "API_KEY")))
	e.defaultModel, e.discover, e.plans = p.DefaultModel, p.Lists, p.Plans
	return e
}

// withPlugins returns the built-in providers, and those of plugins.
func withPlugins(plugins []*Plugin) []*entry {
	entries := builtins()
	for _, p := range plugins {
		if i := slices.IndexFunc(entries, func(e *entry) bool { return e.slug == p.Slug }); i >= 0 {
			entries[i] = p.entry()
		} else {
			entries = append(entries, p.entry())
		}
	}
	return entries
}

// usurps reports whether a plugin has taken a name from the catalog without being granted it.
func (c *Catalog) usurps(e *entry) bool {
	_, listed := c.listedProviders()[e.slug]
	return listed && e.plugin != nil && !e.plugin.Granted
}

// pluginWarnings are for the lines of providers.toml that name a plugin, and for names that a plugin may not have.
func (c *Catalog) pluginWarnings() (warnings []string) {
	for _, e := range c.entries {
		if e.assigned != "" {
			warnings = append(warnings, fmt.Sprintf("%s: the line plugin = %q in [%s] is honoured, but deprecated. A package owns the providers that its plugin.toml lists, so the line can go once it lists this one.",
				c.file.Path, e.assigned, e.slug))
		}
		if c.usurps(e) {
			warnings = append(warnings, fmt.Sprintf("The provider %s of the plugin %s is not used, as Models.dev has that name. Its plugin.toml must list it in providers.", e.slug, e.plugin.Owner))
		}
	}
	return warnings
}

// PluginOf returns the plugin that serves a provider, or nil.
func (c *Catalog) PluginOf(slug string) *Plugin {
	if e, err := c.entry(slug); err == nil {
		return e.plugin
	}
	return nil
}

// Wants reports whether a provider has a key, or is that of a model that the user has named.
func (c *Catalog) Wants(slug string, specs ...string) bool {
	e, err := c.entry(slug)
	names := func(spec string) bool {
		rest, ok := strings.CutPrefix(strings.TrimSpace(spec), slug)
		return ok && (rest == "" || rest[0] == '/' || rest[0] == ':')
	}
	named := slices.ContainsFunc(specs, names) || slices.ContainsFunc(c.settings.Fallback, names) || names(c.settings.Default)
	return err == nil && (c.setUp(e) || named)
}
