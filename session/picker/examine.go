package picker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"maki/internal/config"
	"maki/internal/text"
	"maki/providers"
	"maki/providers/registry"
	"maki/session"
)

const mendTable = "Mend its table in providers.toml, or set what that needs."

// examine checks the keys, asks each provider that is set up for its models, and checks the models that would be used.
func (p picker) examine(ctx context.Context) (found []session.Finding) {
	catalog, spec := p.s.Catalog(), p.s.ModelSpec()
	catalog.Await(ctx, spec)
	for _, err := range catalog.KeyFaults() {
		found = append(found, session.Finding{Area: "keys", Text: err.Error(), Remedy: "`maki auth login` replaces the file with one that only you can read."})
	}
	for _, err := range catalog.TableFaults(ctx) {
		found = append(found, session.Finding{Area: "provider", Text: err.Error(), Remedy: mendTable})
	}
	var (
		chosen   = catalog.Describe(spec)
		accounts = slices.DeleteFunc(catalog.Accounts(chosen.Provider), func(a registry.Account) bool { return !a.SetUp })
		probes   = make([]session.Finding, len(accounts))
		offered  []providers.Model // By the chosen provider.
		probing  sync.WaitGroup
	)
	for i, a := range accounts {
		probing.Go(func() {
			listed, err := catalog.Probe(ctx, a.Slug)
			if probes[i] = probed(a, len(listed), err); a.Slug == chosen.Provider {
				offered = listed
			}
		})
	}
	probing.Wait()
	found = append(append(found, probes...), p.examineModel(chosen, offered))
	for _, spec := range catalog.Fallbacks() {
		if fault := catalog.FallbackFault(ctx, spec); fault != "" {
			found = append(found, session.Finding{Area: "model", Text: fault, Remedy: "Set it up, or take it out of provider.fallback."})
		}
	}
	return found
}

func (p picker) examineModel(chosen providers.Model, offered []providers.Model) session.Finding {
	f := session.Finding{Area: "model", Text: "Sessions start with " + chosen.Spec() + "."}
	switch err, settings := p.s.Catalog().Check(p.s.ModelSpec()), p.s.Settings().Provider; {
	case err != nil && len(settings.Allowed)+len(settings.Excluded) > 0:
		f.Text, f.Remedy = err.Error(), "See that allowed_models and excluded_models in init.lua leave one to use; `maki models` lists them."
	case err != nil:
		f.Text, f.Remedy = err.Error(), "`maki models` lists those that can be used, and -m chooses one."
	case chosen.ID == "":
		f.Text = "Sessions start with the first model that " + chosen.Provider + " lists."
	case offered != nil && !slices.ContainsFunc(offered, func(m providers.Model) bool { return m.ID == chosen.ID }):
		f.Text += " Its provider does not list it: unless it is an alias, check its spelling with `maki models`."
	}
	return f
}

func probed(a registry.Account, models int, err error) session.Finding {
	source := cmp.Or(map[registry.KeySource]string{registry.FromEnv: "the key in " + a.KeyVar, registry.Saved: "the saved key", registry.NotNeeded: "no key"}[a.Key], "the key in providers.toml")
	if err == nil {
		return session.Finding{Area: "provider", Text: fmt.Sprintf("%s lists %s, with %s.", a.Slug, text.Count(models, "model"), source)}
	}
	f := session.Finding{Area: "provider", Text: err.Error()}
	switch _, misconfigured := errors.AsType[*config.Error](err); {
	case errors.Is(err, registry.ErrNoListing):
	case misconfigured:
		f.Remedy = mendTable
	case !providers.Credentials.Is(err):
		f.Remedy = fmt.Sprintf("Check that the server is up, and the base URL of %s in its variable or in providers.toml.", a.Slug)
	case a.Key == registry.FromEnv:
		f.Text, f.Remedy = f.Text+", with "+source, fmt.Sprintf("Set %s to a key that works, or unset it and run `maki auth login %s`.", a.KeyVar, a.Slug)
	default:
		f.Text, f.Remedy = f.Text+", with "+source, fmt.Sprintf("Run `maki auth login %s`, or set %s to a key that works.", a.Slug, a.KeyVar)
	}
	return f
}
