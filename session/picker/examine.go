package picker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"maki/internal/text"
	"maki/providers"
	"maki/providers/registry"
	"maki/session"
)

// examine checks the keys, asks each provider that is set up for its models, and checks the model that would be used.
func (p picker) examine(ctx context.Context) (found []session.Finding) {
	catalog, spec := p.s.Catalog(), p.s.ModelSpec()
	catalog.Await(ctx, spec)
	for _, err := range catalog.KeyFaults() {
		found = append(found, session.Finding{Area: "keys", Text: err.Error(), Remedy: "`maki auth login` replaces the file with one that only you can read."})
	}
	var (
		accounts = catalog.Accounts(catalog.Describe(spec).Provider)
		probes   = make([]session.Finding, len(accounts))
		probing  sync.WaitGroup
	)
	for i, a := range accounts {
		if a.SetUp {
			probing.Go(func() { probes[i] = probe(ctx, catalog, a) })
		}
	}
	probing.Wait()
	for _, f := range probes {
		if f.Area != "" {
			found = append(found, f)
		}
	}
	model := session.Finding{Area: "model", Text: "Sessions start with " + catalog.Describe(spec).Spec() + "."}
	if err := catalog.Check(spec); err != nil {
		model.Text, model.Remedy = err.Error(), "`maki models` lists those that can be used, and -m chooses one."
	}
	return append(found, model)
}

func probe(ctx context.Context, catalog *registry.Catalog, a registry.Account) session.Finding {
	source := cmp.Or(map[registry.KeySource]string{registry.FromEnv: "the key in " + a.KeyVar, registry.Saved: "the saved key", registry.NotNeeded: "no key"}[a.Key], "the key in providers.toml")
	count, err := catalog.Probe(ctx, a.Slug)
	f := session.Finding{Area: "provider", Text: fmt.Sprintf("%s lists %s, with %s.", a.Slug, text.Count(count, "model"), source)}
	switch failure, _ := errors.AsType[*providers.Error](err); {
	case err == nil:
	case failure != nil && failure.Cause == providers.Credentials:
		f.Text, f.Remedy = fmt.Sprintf("%v, with %s", err, source), fmt.Sprintf("Run `maki auth login %s`, or set %s to a key that works.", a.Slug, a.KeyVar)
	default:
		f.Text, f.Remedy = err.Error(), fmt.Sprintf("Check that the server is up, and the base URL of %s in its variable or in providers.toml.", a.Slug)
	}
	return f
}
