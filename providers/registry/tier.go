package registry

import (
	"slices"
	"strings"

	"maki/providers"
)

// OfTier returns a model of a tier from the provider of spec, or else spec's own.
// It takes one whose tier is stated or, failing that, one of the same family by name.
func (c *Catalog) OfTier(spec string, tier providers.Tier) string {
	e, id, err := c.parse(spec)
	if err != nil {
		return spec
	}
	s, _ := c.connect(e)
	best, closest := c.describe(e, s, id, nil), 0
	if best.Rank() == tier {
		return best.Spec()
	}
	family := id[:max(0, strings.IndexAny(id, "-."))]
	for _, listed := range c.models(e) {
		m, shared := c.describe(e, s, listed.ID, nil), 0
		for shared < min(len(id), len(m.ID)) && id[shared] == m.ID[shared] {
			shared++
		}
		switch {
		case m.Tier == tier:
			return m.Spec()
		case m.Rank() == tier && family != "" && shared > max(closest, len(family)) && !specialised(m.ID):
			best, closest = m, shared
		}
	}
	return best.Spec()
}

// specialised reports whether an id is that of a model for something other than text.
func specialised(id string) bool {
	return slices.ContainsFunc([]string{"audio", "tts", "transcribe", "realtime", "image", "search", "embed", "live"}, func(word string) bool { return strings.Contains(id, word) })
}
