package providers

import (
	"slices"
	"strings"
)

// Tier is how capable, and how dear, a model is among its provider's.
type Tier string

// The tiers.
const (
	Weak   Tier = "weak"
	Medial Tier = "medium"
	Strong Tier = "strong"
)

// Tiers are in ascending order.
var Tiers = []Tier{Weak, Medial, Strong}

// Valid reports whether t is one of the tiers.
func (t Tier) Valid() bool { return slices.Contains(Tiers, t) }

// Rank returns the model's tier: the stated one, or else what the words of its id suggest.
func (m Model) Rank() Tier {
	words := strings.FieldsFunc(strings.ToLower(m.ID), func(r rune) bool { return r < 'a' || r > 'z' })
	has := func(hints ...string) bool {
		return slices.ContainsFunc(hints, func(hint string) bool { return slices.Contains(words, hint) })
	}
	switch {
	case m.Tier.Valid():
		return m.Tier
	case has("haiku", "mini", "nano", "flash", "lite", "small", "air"):
		return Weak
	case has("opus", "pro", "max", "large"):
		return Strong
	}
	return Medial
}
