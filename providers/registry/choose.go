package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"maki/internal/atomicfile"
	"maki/internal/text"
	"maki/providers"
)

// ErrNoModel says how to set up a model.
var ErrNoModel = &providers.Error{Cause: providers.Credentials, Message: "no model is set up. " +
	"Run `maki auth login`, or set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or start Ollama or llama.cpp. " +
	"For another local server, set VLLM_BASE_URL and pass -m vllm/MODEL"}

const (
	// probeTimeout is how long a server on this machine gets to show that it is there.
	probeTimeout = 500 * time.Millisecond
	leastRest    = 30 * time.Second
)

// Default returns the model for a user who names none: the last used, the
// configured one, that of a provider with a key or an address, or that of a
// local server. It is "" if there is none.
func (c *Catalog) Default(ctx context.Context) string {
	last, _ := os.ReadFile(c.registry.dirs.Own("model"))
	if _, _, err := c.parse(string(last)); errors.Is(err, errUnlisted) {
		c.LoadCached(ctx)
	}
	// A plugin that has failed must not send the user's code to another provider unannounced.
	if e, _, err := c.parse(string(last)); err == nil {
		usable := c.Check(string(last)) == nil && (c.setUp(e) || e.local)
		if usable || e.plugin != nil && e.plugin.Err != nil {
			return string(last)
		}
	}
	if c.settings.Default != "" {
		return c.settings.Default
	}
	usable := func(e *entry) bool {
		_, source, _ := c.keys(e)
		return c.setUp(e) && (!e.local || source != NotNeeded) && (len(c.models(e)) > 0 || c.mayAllow(e.slug))
	}
	for range 2 { // The second time, with the catalog's providers.
		entries := c.all()
		if i := slices.IndexFunc(entries, usable); i >= 0 {
			return entries[i].slug
		}
		c.LoadCached(ctx)
	}
	for _, e := range c.entries {
		if s, err := c.connect(e); err == nil && e.local && c.list(s, never, 0).wait(ctx, probeTimeout) == nil && len(c.models(e)) > 0 {
			return e.slug
		}
	}
	// A table that lacks its protocol was surely meant to be used, and its error names the cause.
	if i := slices.IndexFunc(c.entries, func(e *entry) bool { return e.wire == "" }); i >= 0 {
		return c.entries[i].slug
	}
	return ""
}

// mayAllow reports whether a provider's listing could hold a model that the user allows.
func (c *Catalog) mayAllow(slug string) bool {
	return c.allows(slug+"/") || slices.ContainsFunc(c.settings.Allowed, func(pattern string) bool {
		provider, _, _ := strings.Cut(pattern, "/")
		return text.Wildcard(provider, slug)
	})
}

// Remember makes spec the last used model.
func (c *Catalog) Remember(spec string) error {
	path := c.registry.dirs.Own("model")
	if last, _ := os.ReadFile(path); string(last) == spec {
		return nil
	}
	return atomicfile.WritePrivate(path, []byte(spec))
}

// Fallbacks are the models to try when the chosen one is unavailable.
func (c *Catalog) Fallbacks() []string { return c.settings.Fallback }

// FallbackFault tells the user why a fallback cannot be used, or returns "".
func (c *Catalog) FallbackFault(ctx context.Context, spec string) string {
	c.Await(ctx, spec)
	if err := c.Check(spec); err != nil {
		return fmt.Sprintf("The fallback %s cannot be used: %v", spec, err)
	}
	return ""
}

// Retries is the user's policy for failures that may pass.
func (c *Catalog) Retries() providers.Retries {
	s := c.settings
	return providers.Retries{
		Most: s.MaxRetries, First: time.Duration(s.RetryBaseMS) * time.Millisecond, Last: time.Duration(s.RetryMaxMS) * time.Millisecond,
		Patience: time.Duration(s.RetryAfterSeconds) * time.Second,
	}
}

// Rest makes a model that has failed go last for a while, in every session.
func (c *Catalog) Rest(spec string, retryAfter time.Duration) {
	c.registry.mu.Lock()
	defer c.registry.mu.Unlock()
	c.registry.resting[spec] = time.Now().Add(max(leastRest, retryAfter))
}

// Healthiest returns specs with the resting ones last, those that recover soonest first.
func (c *Catalog) Healthiest(specs []string) []string {
	c.registry.mu.Lock()
	defer c.registry.mu.Unlock()
	now := time.Now()
	left := func(spec string) time.Duration { return max(0, c.registry.resting[spec].Sub(now)) }
	return slices.SortedStableFunc(slices.Values(specs), func(a, b string) int { return cmp.Compare(left(a), left(b)) })
}
