package registry

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"maki/providers"
	"maki/providers/modelsdev"
)

const (
	lookupTimeout = 15 * time.Second
	// retryLookup is how long a failure stands before the lookup is tried again.
	retryLookup = time.Minute
)

// background does a lookup's work, which no session's cancel should end.
func background[T any](r *Registry, fetch func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(r.ctx, lookupTimeout)
	defer cancel()
	value, err := fetch(ctx)
	if err != nil && r.ctx.Err() == nil {
		r.log.Warn("lookup", zap.Error(err))
	}
	return value, err
}

func (c *Catalog) list(s *service, refresh, retry time.Duration) *attempt {
	return s.listing.start(refresh, retry, func() ([]providers.Model, error) { return background(c.registry, s.Models) })
}

// catalogURL is empty if the user has turned the catalog off.
func (c *Catalog) catalogURL() string {
	if url := c.Env.Get("MAKI_CATALOG_URL"); !strings.EqualFold(url, "off") {
		return cmp.Or(url, modelsdev.URL)
	}
	return ""
}

// index returns the catalog if it has been loaded, or else nil.
func (c *Catalog) index() *modelsdev.Index {
	if c.catalogURL() == "" {
		return nil
	}
	return c.registry.index.get()
}

func (c *Catalog) listedProviders() map[string]modelsdev.Provider {
	if index := c.index(); index != nil {
		return index.Providers
	}
	return nil
}

// LoadCached reads the cached catalog, if there is one. It uses no network.
func (c *Catalog) LoadCached(ctx context.Context) {
	if r := c.registry; c.catalogURL() != "" {
		_ = r.index.start(never, never, func() (*modelsdev.Index, error) { return modelsdev.Load(r.dirs.Cache) }).wait(ctx, never)
	}
}

// fetchCatalog replaces a cached catalog that is older than its lifetime, or with refresh any.
func (c *Catalog) fetchCatalog(ctx context.Context, refresh bool, patience time.Duration) error {
	c.LoadCached(ctx)
	r, url, index := c.registry, c.catalogURL(), c.index()
	current := index != nil && time.Since(index.Modified) < modelsdev.Lifetime
	if url == "" || ctx.Err() != nil || current && !refresh {
		return nil
	}
	again := time.Hour
	if refresh {
		again = 0
	}
	return r.fresh.start(again, again, func() (struct{}, error) {
		index, err := background(r, func(ctx context.Context) (*modelsdev.Index, error) {
			return modelsdev.Fetch(ctx, r.client(c.settings), url, r.dirs.Cache)
		})
		if err == nil {
			r.index.set(index)
		}
		r.triedCatalog.Store(true)
		return struct{}{}, err
	}).wait(ctx, patience)
}

func (c *Catalog) awaitCatalog(ctx context.Context, patience time.Duration) {
	_ = c.fetchCatalog(ctx, false, patience) // It is optional, and the log has the cause.
}

func (c *Catalog) catalogPending() bool {
	return c.catalogURL() != "" && c.index() == nil && !c.registry.triedCatalog.Load()
}

// Await waits for the catalog, if only that can tell what spec's provider is.
func (c *Catalog) Await(ctx context.Context, spec string) {
	if _, _, err := c.parse(spec); errors.Is(err, errUnlisted) {
		c.LoadCached(ctx)
	}
	if _, _, err := c.parse(spec); errors.Is(err, errUnlisted) {
		c.awaitCatalog(ctx, 2*lookupTimeout)
	}
}

// Discover asks for the catalog and for the models of each provider that is set
// up or that spec names. With refresh it asks again, and tries local servers too.
// It calls learnt after each answer, and returns what went wrong.
func (c *Catalog) Discover(ctx context.Context, spec string, refresh bool, learnt func()) (failures []error) {
	var (
		work  sync.WaitGroup
		mu    sync.Mutex
		again = never
	)
	if refresh {
		again = 0
	}
	finish := func(err error, news bool) {
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			failures = append(failures, err)
		} else if news {
			learnt()
		}
	}
	work.Go(func() { finish(c.fetchCatalog(ctx, refresh, 2*lookupTimeout), c.catalogURL() != "") })
	chosen := c.Describe(spec)
	for _, e := range c.entries {
		wanted := c.setUp(e) || e.slug == chosen.Provider
		lists := e.discover || e.slug == chosen.Provider && chosen.ID == "" // Only a listing can name the model.
		if s, err := c.connect(e); err == nil && lists && (wanted || refresh && e.local) {
			work.Go(func() {
				if err := c.list(s, again, min(again, retryLookup)).wait(ctx, 2*lookupTimeout); err == nil || wanted {
					finish(err, true)
				}
			})
		}
	}
	work.Wait()
	return failures
}
