package registry

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"maki/providers"
)

const (
	// defaultWindow is assumed of a model that nothing describes.
	defaultWindow = 128_000
	// maxReply is the highest cap on a reply that the user has not asked for.
	maxReply = 32 << 10
	// patience is how long a request waits for what it can do without.
	patience = 2 * time.Second
)

// listed returns a provider's own listing so far, or else the catalog's.
func (c *Catalog) listed(e *entry) (models []providers.Model, live bool) {
	if s, err := c.connect(e); err == nil && len(s.listing.get()) > 0 {
		return s.listing.get(), true
	}
	return c.cataloged(e), false
}

func (c *Catalog) cataloged(e *entry) (models []providers.Model) {
	if !e.keyOptional { // The catalog knows nothing of the user's own servers.
		for _, m := range c.index().Models(e.slug) {
			models = append(models, m.Model)
		}
	}
	return models
}

// models returns the models of a provider that the user allows, the default first.
func (c *Catalog) models(e *entry) (models []providers.Model) {
	listed, live := c.listed(e)
	first := providers.Model{ID: e.defaultModel}
	if i := slices.IndexFunc(listed, func(m providers.Model) bool { return m.ID == first.ID }); i >= 0 {
		first = listed[i]
	} else if live && !e.configured {
		first.ID = "" // The provider has retired it.
	}
	seen := map[string]bool{"": true}
	if e.plugin != nil {
		listed = slices.Concat(e.plugin.Models, listed)
	}
	for _, m := range slices.Concat([]providers.Model{first}, e.models, listed) {
		if !seen[m.ID] && c.allows(e.slug+"/"+m.ID) {
			seen[m.ID] = true
			models = append(models, providers.Model{Provider: e.slug, ID: m.ID, Name: m.Name})
		}
	}
	return models
}

// Describe returns what is known so far of a model, without any network.
func (c *Catalog) Describe(spec string) providers.Model {
	e, id, err := c.parse(spec)
	if err != nil {
		slug, id, _ := strings.Cut(spec, "/")
		return providers.Model{Provider: slug, ID: id, Window: defaultWindow}
	}
	s, _ := c.connect(e)
	return c.describe(e, s, id, nil)
}

// describe merges, in order of rank: what the user wrote, what the server says,
// the catalog, and what the id tells. S may be nil.
func (c *Catalog) describe(e *entry, s *service, id string, prompt func() int) providers.Model {
	own, served := pick(e.models, id), providers.Model{}
	if s != nil {
		served = s.detail(id).get().Over(pick(s.listing.get(), id))
	}
	known := served.Over(pick(c.cataloged(e), id)).Over(e.guess(id))
	if p := e.plugin; p != nil && p.Err == nil {
		stated, _ := p.Row(id)
		known = stated.Over(served).Over(p.Defaults).Over(known)
		if p.NoCap {
			known.MaxOutput = 0
		}
	} else if slices.Contains(Pluggable, e.slug) { // Their catalog entries give the whole window as the limit.
		known.MaxOutput = 0
	}
	if e.wire == ollamaWire && s != nil {
		own.Window = c.ollamaWindow(s, id, own.Window, known, prompt)
	}
	// Listings often give the whole window as the limit, which would leave no room for a prompt.
	known.MaxOutput = min(known.MaxOutput, maxReply, cmp.Or(own.Window, known.Window, defaultWindow)/2)
	m := providers.Model{Provider: e.slug, ID: id, MayCut: e.mayCut}
	return m.Over(own).Over(known).Over(providers.Model{Window: defaultWindow})
}

func pick(models []providers.Model, id string) providers.Model {
	if i := slices.IndexFunc(models, func(m providers.Model) bool { return m.ID == id }); i >= 0 {
		return models[i]
	}
	return providers.Model{}
}

// ollamaWindow chooses a model's num_ctx. It does so once, at the first request,
// since Ollama reloads the model whenever it changes.
func (c *Catalog) ollamaWindow(s *service, id string, own int, known providers.Model, prompt func() int) int {
	if own = cmp.Or(own, c.settings.OllamaWindow); own > 0 {
		return own
	}
	if chosen, ok := s.windows.Load(id); ok {
		return chosen.(int)
	}
	const replyRoom = 4 << 10
	need := replyRoom
	most := min(cmp.Or(c.settings.OllamaMaxWindow, math.MaxInt), cmp.Or(known.MaxWindow, math.MaxInt))
	if prompt != nil {
		need += prompt() * 5 / 4
	}
	window := known.Window
	if window < need || window > most {
		for window = 8 << 10; window < need && window < 32<<10; {
			window *= 2
		}
		window = min(max(window, known.Window), most)
	}
	if prompt != nil {
		chosen, _ := s.windows.LoadOrStore(id, window)
		return chosen.(int)
	}
	return window
}

// Connect returns a model and its provider, after waiting a little for what can
// be learnt of it. Prompt estimates the first request, and is nil if none is to be made.
func (c *Catalog) Connect(ctx context.Context, spec string, prompt func() int) (providers.Provider, providers.Model, error) {
	e, id, s, err := c.resolve(ctx, spec)
	if err != nil {
		return nil, providers.Model{}, err
	}
	if inspector, ok := s.Provider.(providers.Inspector); ok && e.local {
		_ = s.detail(id).start(never, retryLookup, func() (providers.Model, error) {
			return background(c.registry, func(ctx context.Context) (providers.Model, error) { return inspector.Inspect(ctx, id) })
		}).wait(ctx, 5*patience)
	}
	if !e.keyOptional && c.index() == nil {
		c.awaitCatalog(ctx, patience)
	}
	return s.Provider, c.describe(e, s, id, prompt), ctx.Err()
}

// resolve is parse and connect, waiting for a listing or the catalog where they are needed.
func (c *Catalog) resolve(ctx context.Context, spec string) (e *entry, id string, s *service, err error) {
	c.Await(ctx, spec)
	if e, id, err = c.parse(spec); err == nil {
		s, err = c.connect(e)
	}
	if err != nil || id != "" && !e.discover {
		return e, id, s, err
	}
	var listErr error
	if id != "" {
		_ = c.list(s, never, retryLookup).wait(ctx, patience)
	} else {
		listErr = c.list(s, never, 0).wait(ctx, 2*lookupTimeout)
	}
	if e, id, err = c.parse(spec); err == nil && id == "" {
		err = fmt.Errorf("%w; name a model, as in -m %s/MODEL", cmp.Or(listErr, fmt.Errorf("%s lists no models that are allowed", e.slug)), e.slug)
	}
	return e, id, s, err
}
