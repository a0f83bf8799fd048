package tools

import (
	"strings"

	"maki/internal/text"
)

// newDiff holds both versions whole, which gives editors true line numbers,
// unless that would bloat the session.
func newDiff(path, old, updated string) *Diff {
	const (
		maxWhole  = 32 << 10
		maxRegion = 1 << 20
		margin    = 400
	)
	head, most := 0, min(len(old), len(updated))
	for head+margin <= most && old[head:head+margin] == updated[head:head+margin] {
		head += margin
	}
	for head < most && old[head] == updated[head] {
		head++
	}
	d := &Diff{Path: path, Line: 1 + strings.Count(old[:head], "\n")}
	if max(len(old), len(updated)) > maxWhole {
		tail := 0
		for tail < most-head && old[len(old)-1-tail] == updated[len(updated)-1-tail] {
			tail++
		}
		before, after := text.Tail(old[:head], margin), text.Head(old[len(old)-tail:], margin)
		if len(before) < head {
			before = before[strings.IndexByte(before, '\n')+1:]
		}
		if i := strings.LastIndexByte(after, '\n'); i >= 0 && len(after) < tail {
			after = after[:i+1]
		}
		region := func(s string) string {
			s = s[head-len(before) : len(s)-tail+len(after)]
			if len(s) > maxRegion {
				return text.Head(s, maxRegion) + "\n[The rest of the change is too large to show.]\n"
			}
			return strings.Clone(s)
		}
		old, updated = region(old), region(updated)
	}
	d.Old, d.New = &old, updated
	return d
}
