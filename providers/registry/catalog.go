package registry

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"maki/internal/atomicfile"
	"maki/internal/config"
	"maki/providers"
	"maki/providers/anthropic"
)

const (
	// defaultWindow is assumed of a model that nothing describes.
	defaultWindow = 128_000
	// patience is how long a request waits for a listing that it can do without.
	patience = 2 * time.Second
)

// ErrNoModel says how to set up a model.
var ErrNoModel = &providers.Error{Cause: providers.Credentials, Message: "no model is set up. " +
	"Run `maki auth login`, or set ANTHROPIC_API_KEY or OPENROUTER_API_KEY. " +
	"For a local server, set VLLM_BASE_URL or LLAMA_CPP_BASE_URL and pass -m vllm/MODEL or -m llama-cpp/MODEL"}

// Catalog is the providers as one environment sets them up. Keys are read at
// each use, so a login needs no restart. It is safe for concurrent use.
type Catalog struct {
	registry   *Registry
	file       config.File
	env        config.Env
	entries    []*entry
	secretVars map[string]bool
}

func (c *Catalog) entry(slug string) (*entry, error) {
	var slugs []string
	for _, e := range c.entries {
		if e.slug == slug {
			return e, nil
		}
		slugs = append(slugs, e.slug)
	}
	return nil, &config.Error{Source: "model", Err: fmt.Errorf(
		"unknown provider %q: a model is written provider/id, with one of %s, or a provider that you add to %s",
		slug, strings.Join(slugs, ", "), c.file.Path)}
}

// parse splits provider/id, provider:id or a bare provider.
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
	if id == "" && e.defaultModel == "" && len(e.models) > 0 {
		id = e.models[0].ID
	}
	return e, cmp.Or(id, e.defaultModel), nil
}

func (c *Catalog) connect(e *entry) (*service, error) {
	base, _ := e.address(c.env)
	switch {
	case e.wire == "":
		return nil, c.file.Errorf("[%s] needs protocol = %q or %q", e.slug, chatWire, anthropicWire)
	case e.wire != chatWire && e.wire != anthropicWire:
		return nil, c.file.Errorf("[%s]: Maki does not speak the protocol %q; use %q or %q", e.slug, e.wire, chatWire, anthropicWire)
	case !validURL(base):
		return nil, &config.Error{Source: e.slug, Err: fmt.Errorf(
			"the base URL must begin with http:// or https://; set %s, or base_url in %s", varName(e.slug, "BASE_URL"), c.file.Path)}
	}
	keys, source, err := c.keys(e)
	if err != nil {
		return nil, err
	}
	if source == Missing {
		return nil, &providers.Error{Provider: e.slug, Cause: providers.Credentials,
			Message: fmt.Sprintf("no API key. Run `maki auth login %s`, or set %s", e.slug, e.keyVar)}
	}
	header := http.Header{"User-Agent": {"maki"}}
	for name, value := range e.headers {
		header.Set(name, expand(value, func(variable string) string {
			if c.env.Get(variable) == "" {
				err = c.file.Errorf("[%s]: the header %s needs the variable %s, which is not set", e.slug, name, variable)
			}
			return c.env.Get(variable)
		}))
	}
	if err != nil {
		return nil, err
	}
	return c.registry.service(e, base, keys, header), nil
}

// setUp reports whether the user has done something to choose a provider.
// Maki contacts no other.
func (c *Catalog) setUp(e *entry) bool {
	_, fromEnv := e.address(c.env)
	_, source, _ := c.keys(e)
	return e.wire != "" && source != Missing && (source != NotNeeded || fromEnv || e.configured)
}

// Default returns the model for a user who names none: the last one chosen, or
// else that of the first provider that is set up. It is "" if there is none.
func (c *Catalog) Default() string {
	last, _ := os.ReadFile(c.registry.dirs.Own("model"))
	if c.Check(string(last)) == nil {
		return string(last)
	}
	for _, e := range c.entries {
		if c.setUp(e) {
			return e.slug
		}
	}
	return ""
}

// Remember makes spec the default.
func (c *Catalog) Remember(spec string) error {
	return atomicfile.WritePrivate(c.registry.dirs.Own("model"), []byte(spec))
}

// Check reports what would keep spec from being used, without any network.
func (c *Catalog) Check(spec string) error {
	e, _, err := c.parse(spec)
	if err == nil {
		_, err = c.connect(e)
	}
	return err
}

// Describe returns what is known so far of a model, without any network.
func (c *Catalog) Describe(spec string) providers.Model {
	e, id, err := c.parse(spec)
	if err != nil {
		return providers.Model{Provider: spec, Window: defaultWindow}
	}
	var listed []providers.Model
	if s, err := c.connect(e); err == nil {
		listed = s.listed()
	}
	return e.describe(id, listed)
}

// describe merges what the user wrote, what the server lists and what the id
// tells, in that order of rank.
func (e *entry) describe(id string, listed []providers.Model) providers.Model {
	if id == "" && len(listed) > 0 {
		id = listed[0].ID
	}
	m := providers.Model{Provider: e.slug, ID: id}
	for _, source := range [][]providers.Model{e.models, listed} {
		if i := slices.IndexFunc(source, func(known providers.Model) bool { return known.ID == id }); i >= 0 {
			m = m.Over(source[i])
		}
	}
	if e.wire == anthropicWire {
		m = m.Over(anthropic.Describe(id))
	}
	return m.Over(providers.Model{Window: defaultWindow})
}

// Connect returns a model and its provider. It waits a little for the listing.
func (c *Catalog) Connect(ctx context.Context, spec string) (providers.Provider, providers.Model, error) {
	e, id, err := c.parse(spec)
	if err != nil {
		return nil, providers.Model{}, err
	}
	s, err := c.connect(e)
	if err != nil {
		return nil, providers.Model{}, err
	}
	if id == "" {
		l := c.registry.list(s, 0)
		if l.wait(ctx, 2*listTimeout); !l.finished() {
			return nil, providers.Model{}, context.Cause(ctx)
		} else if len(l.models) == 0 {
			return nil, providers.Model{}, fmt.Errorf("%w; name a model, as in -m %s/MODEL", cmp.Or(l.err, fmt.Errorf("%s lists no models", e.slug)), e.slug)
		}
	} else if e.discover {
		c.registry.list(s, listRetry).wait(ctx, patience)
	}
	return s.Provider, e.describe(id, s.listed()), nil
}

// Discover lists the models of spec's provider, and reports whether that
// taught it anything. Other providers are not contacted until they are chosen.
func (c *Catalog) Discover(ctx context.Context, spec string) bool {
	e, id, err := c.parse(spec)
	if err != nil || !e.discover && id != "" {
		return false
	}
	s, err := c.connect(e)
	if err != nil {
		return false
	}
	c.registry.list(s, listRetry).wait(ctx, 2*listTimeout)
	return len(s.listed()) > 0
}

// Account is a provider, as the user sees it.
type Account struct {
	Slug, Name string
	KeyVar     string
	Key        KeySource
	SetUp      bool
	Models     []providers.Model // Those known so far, with only their names.
}

// Accounts lists every provider.
func (c *Catalog) Accounts() []Account {
	accounts := make([]Account, len(c.entries))
	for i, e := range c.entries {
		a := Account{Slug: e.slug, Name: e.name, KeyVar: e.keyVar, SetUp: c.setUp(e)}
		_, a.Key, _ = c.keys(e)
		if s, err := c.connect(e); err == nil {
			seen := map[string]bool{"": true}
			for _, m := range slices.Concat([]providers.Model{{ID: e.defaultModel}}, e.models, s.listed()) {
				if !seen[m.ID] {
					seen[m.ID], a.Models = true, append(a.Models, providers.Model{Provider: e.slug, ID: m.ID, Name: m.Name})
				}
			}
		}
		accounts[i] = a
	}
	return accounts
}
