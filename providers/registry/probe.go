package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"maki/providers"
)

// Probe asks a provider for its models, and returns how many there are. One that is not
// expected to list them has only to answer, and to accept the key.
func (c *Catalog) Probe(ctx context.Context, slug string) (models int, err error) {
	e, err := c.entry(slug)
	if err != nil {
		return 0, err
	}
	s, err := c.connect(e)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lookupTimeout, &providers.Error{Provider: slug, Message: fmt.Sprint("no answer within ", lookupTimeout)})
	defer cancel()
	listed, err := s.Models(ctx)
	if failure, ok := errors.AsType[*providers.Error](err); ok && failure.Cause == providers.Rejected && failure.Status != 0 && !e.discover {
		return len(c.models(e)), nil
	}
	return len(listed), err
}

// KeyFaults names the saved keys that cannot be read, or that others can read.
func (c *Catalog) KeyFaults() (faults []error) {
	for _, slug := range c.registry.savedSlugs() {
		path := c.registry.keyPath(slug)
		if _, err := c.registry.savedKey(slug); err != nil {
			faults = append(faults, err)
		} else if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			faults = append(faults, fmt.Errorf("%s has the mode %04o, which lets other users read it", path, info.Mode().Perm()))
		}
	}
	return faults
}
