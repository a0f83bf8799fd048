package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/text"
	"maki/providers"
)

// Catalog is the providers as one environment sets them up. Keys are read at
// each use, so a login needs no restart. It is safe for concurrent use.
type Catalog struct {
	Env      config.Env
	Warnings []string

	settings   config.Models
	registry   *Registry
	file       config.File
	entries    []*entry
	secretVars map[string]bool
}

func (c *Catalog) entry(slug string) (*entry, error) {
	i := slices.IndexFunc(c.entries, func(e *entry) bool { return e.slug == slug })
	if i >= 0 && c.usurps(c.entries[i]) {
		i = -1
	} else if i >= 0 && c.entries[i].wire != "" {
		return c.entries[i], nil
	}
	if p, ok := c.listedProviders()[slug]; ok {
		e := generic(slug, p, c.Env)
		if i >= 0 { // Its table in providers.toml adjusts it.
			own := *c.entries[i]
			own.name, own.wire = e.name, e.wire
			own.baseURL = cmp.Or(own.baseURL, e.baseURL)
			own.keyVars = slices.Concat(own.keyVars, e.keyVars)
			own.keyOptional, own.mayCut = false, false
			e = &own
		}
		return e, nil
	}
	if i >= 0 {
		return nil, c.file.Errorf("[%s] needs a protocol: %s%w", slug, protocols, errUnlisted)
	}
	var slugs []string
	for _, e := range c.entries {
		slugs = append(slugs, e.slug)
	}
	return nil, &config.Error{Source: "model", Err: fmt.Errorf(
		"unknown provider %q: a model is written provider/id, with one of %s, a provider on Models.dev, or one that you add to %s%w",
		slug, strings.Join(slugs, ", "), c.file.Path, errUnlisted)}
}

// errUnlisted marks an error that the Models.dev catalog may mend once it has come.
var errUnlisted = errors.New("")

// all returns the built-in and configured providers, then those of the catalog that have a key meant for them.
func (c *Catalog) all() (entries []*entry) {
	for _, e := range c.entries {
		if e, err := c.entry(e.slug); err == nil {
			entries = append(entries, e)
		}
	}
	listed, saved := c.listedProviders(), c.registry.savedSlugs()
	for _, slug := range slices.Sorted(maps.Keys(listed)) {
		// GITHUB_TOKEN and its like are set for other reasons than to choose a model.
		keyed := slices.Contains(saved, slug) || slices.ContainsFunc(listed[slug].Env, func(name string) bool {
			return strings.HasSuffix(name, "_API_KEY") && !c.secretVars[name] && c.Env.Get(name) != ""
		})
		if keyed && !slices.ContainsFunc(entries, func(e *entry) bool { return e.slug == slug }) {
			entries = append(entries, generic(slug, listed[slug], c.Env))
		}
	}
	return entries
}

// parse splits provider/id, provider:id or a bare provider. The id is empty if only a listing can tell.
func (c *Catalog) parse(spec string) (*entry, string, error) {
	slug, id := strings.TrimSpace(spec), ""
	if slug == "" {
		return nil, "", ErrNoModel
	}
	if at := strings.IndexAny(slug, "/:"); at >= 0 {
		slug, id = slug[:at], slug[at+1:]
	}
	e, err := c.entry(slug)
	if err != nil {
		return nil, "", err
	}
	if id == "" {
		if models := c.models(e); len(models) > 0 {
			id = models[0].ID
		}
	} else if !c.allows(slug + "/" + id) {
		return nil, "", &config.Error{Source: slug + "/" + id, Err: errors.New("allowed_models or excluded_models in init.lua rules this model out")}
	}
	if p := e.plugin; p != nil && p.Err == nil && id != "" {
		if _, taken := p.Row(id); !taken {
			return nil, "", &config.Error{Source: slug + "/" + id, Err: errors.New("the provider has no such model; `maki models` lists those that it has")}
		}
	}
	if slices.Contains(c.entries, e) {
		return e, id, nil
	}
	for _, m := range c.index().Models(e.slug) { // The catalog may serve one model apart from the rest.
		if m.ID == id && m.NPM != "" {
			e.wire = wireOf(m.NPM)
		}
		if m.ID == id && m.API != "" && !e.configured {
			e.baseURL = expand(m.API, c.Env.Get)
		}
	}
	return e, id, nil
}

// allows applies the user's globs, in which * crosses a slash. An exclusion wins.
func (c *Catalog) allows(spec string) bool {
	matches := func(pattern string) bool { return text.Wildcard(pattern, spec) }
	allowed := len(c.settings.Allowed) == 0 || slices.ContainsFunc(c.settings.Allowed, matches)
	return allowed && !slices.ContainsFunc(c.settings.Excluded, matches)
}

func (c *Catalog) connect(e *entry) (*service, error) {
	if p := e.plugin; p != nil && p.Err != nil {
		return nil, &config.Error{Source: e.slug, Err: fmt.Errorf("the provider is unavailable, as it belongs to the plugin %s, which %w. "+
			"Mend the plugin, or release the name by removing or disabling it", p.Owner, p.Err)}
	}
	keys, source, err := c.keys(e)
	if err != nil {
		return nil, err
	}
	if source == Missing {
		return nil, &providers.Error{Provider: e.slug, Cause: providers.Credentials,
			Message: fmt.Sprintf("no API key. Run `maki auth login %s`, or set %s", e.slug, e.keyVars[0])}
	}
	c.registry.addSecrets(e.keyVars[0], strings.Join(keys, ","))
	base, fromEnv := e.address(c.Env)
	if !validURL(base) {
		return nil, &config.Error{Source: e.slug, Err: fmt.Errorf(
			"the base URL must begin with http:// or https://, and have no query; set %s, or base_url in %s", varName(e.slug, "BASE_URL"), c.file.Path)}
	}
	header := http.Header{"User-Agent": {"maki"}}
	for name, value := range e.headers {
		header.Set(name, expand(value, func(variable string) string {
			if c.Env.Get(variable) == "" {
				err = c.file.Errorf("[%s]: the header %s needs the variable %s, which is not set", e.slug, name, variable)
			}
			return c.Env.Get(variable)
		}))
	}
	if err != nil {
		return nil, err
	}
	return c.registry.service(e, c.settings, base, fromEnv || e.ownBase, keys, header), nil
}

// setUp reports whether the user has done something to choose a provider.
func (c *Catalog) setUp(e *entry) bool {
	_, source, _ := c.keys(e)
	return c.setUpWith(e, source)
}

func (c *Catalog) setUpWith(e *entry, source KeySource) bool {
	_, fromEnv := e.address(c.Env)
	return source != Missing && (source != NotNeeded || fromEnv || e.configured || e.plugin != nil)
}

// Check reports what would keep spec from being used, without any network.
// A provider that the catalog may yet supply passes.
func (c *Catalog) Check(spec string) error {
	e, _, err := c.parse(spec)
	if errors.Is(err, errUnlisted) && c.catalogPending() {
		return nil
	}
	if err == nil {
		_, err = c.connect(e)
	}
	return err
}

// Account is a provider, as the user sees it.
type Account struct {
	Slug, Name string
	KeyVar     string
	Key        KeySource
	SetUp      bool
	Models     []providers.Model // Those known so far that the user allows, with only their names.
}

// Accounts lists the providers. Only those that are set up, or are named, have their models.
func (c *Catalog) Accounts(named ...string) (accounts []Account) {
	entries := c.all()
	for _, slug := range named {
		if e, err := c.entry(slug); err == nil && !slices.ContainsFunc(entries, func(e *entry) bool { return e.slug == slug }) {
			entries = append(entries, e)
		}
	}
	for _, e := range entries {
		a := Account{Slug: e.slug, Name: e.name, KeyVar: cmp.Or(c.keyVar(e), e.keyVars[0])}
		_, a.Key, _ = c.keys(e)
		a.SetUp = c.setUpWith(e, a.Key)
		if a.SetUp || a.Key == NotNeeded || slices.Contains(named, e.slug) {
			a.Models = c.models(e)
		}
		a.SetUp = a.SetUp || e.local && len(a.Models) > 0
		accounts = append(accounts, a)
	}
	return accounts
}
