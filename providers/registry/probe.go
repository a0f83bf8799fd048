package registry

import (
	"context"
	"errors"
	"fmt"

	"maki/internal/atomicfile"
	"maki/providers"
)

// ErrNoListing marks the refusal of a provider that is not expected to list its models.
var ErrNoListing = errors.New("it gives no list of models, so its address and key could not be checked")

// Probe asks a provider for its models.
func (c *Catalog) Probe(ctx context.Context, slug string) ([]providers.Model, error) {
	e, err := c.entry(slug)
	if err != nil {
		return nil, err
	}
	s, err := c.connect(e)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lookupTimeout, &providers.Error{Provider: slug, Message: fmt.Sprint("no answer within ", lookupTimeout)})
	defer cancel()
	listed, err := s.Models(ctx)
	if failure, ok := errors.AsType[*providers.Error](err); ok && failure.Cause == providers.Rejected && failure.Status != 0 && !e.discover {
		return nil, fmt.Errorf("%w; %w", err, ErrNoListing)
	}
	return listed, err
}

// TableFaults says why any provider that has a table in providers.toml is not set up.
func (c *Catalog) TableFaults(ctx context.Context) (faults []error) {
	for _, table := range c.entries {
		if !table.configured {
			continue
		}
		c.Await(ctx, table.slug)
		e, err := c.entry(table.slug)
		if err == nil && !c.setUp(e) {
			_, err = c.connect(e)
		}
		if err != nil {
			faults = append(faults, err)
		}
	}
	return faults
}

// KeyFaults names the saved keys that cannot be read, or that others can read.
func (c *Catalog) KeyFaults() (faults []error) {
	for _, slug := range c.registry.savedSlugs() {
		path := c.registry.keyPath(slug)
		if _, err := c.registry.savedKey(slug); err != nil {
			faults = append(faults, err)
		} else if mode, exposed := atomicfile.Exposed(path); exposed {
			faults = append(faults, fmt.Errorf("%s has the mode %04o, which lets other users read it", path, mode))
		}
	}
	return faults
}
