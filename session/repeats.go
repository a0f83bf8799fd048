package session

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
)

// How often a reply may repeat the one before, with the same results.
const (
	warnRepeats = 5
	maxRepeats  = 10
)

// repeats notices a model that is going round in a circle.
type repeats struct {
	calls []repeat // Of the latest reply. Calls that run side by side each change only their own.
}

type repeat struct {
	call, result uint64
	times        int
}

// expect takes a reply's calls.
func (r *repeats) expect(parts []providers.Part) {
	calls := make([]repeat, len(parts))
	for i, p := range parts {
		calls[i].call = callFingerprint(p)
	}
	if !slices.EqualFunc(r.calls, calls, func(a, b repeat) bool { return a.call == b.call }) {
		r.calls = calls
	}
}

// observe takes the fingerprint of a call's result, and returns a warning to add to it, if one is due.
func (r *repeat) observe(result uint64) (warning string) {
	if result != r.result {
		r.result, r.times = result, 0
	}
	r.times++
	if r.times < warnRepeats {
		return ""
	}
	return "\n" + Note(fmt.Sprintf("Warning: you have repeated this same call %d times running, with the same result. "+
		"Do something different, or stop and say what is in the way. At %d, the turn is ended.", r.times, maxRepeats))
}

func (r *repeats) stuck() bool {
	return len(r.calls) > 0 && !slices.ContainsFunc(r.calls, func(c repeat) bool { return c.times < maxRepeats })
}

var fingerprintSeed = maphash.MakeSeed()

// callFingerprint identifies a call, however its arguments are spaced and ordered.
func callFingerprint(p providers.Part) uint64 {
	args := jsonx.Raw(p.Args)
	_ = args.Canonicalize() // Broken ones stay as they are.
	return maphash.String(fingerprintSeed, p.Name+string(args))
}

// resultFingerprint identifies a result, but for durations such as 0.31s and times of
// day, which test runners print and which differ on every run.
func resultFingerprint(result string) uint64 {
	var sum maphash.Hash
	sum.SetSeed(fingerprintSeed)
	held := "" // A number, until the next word shows whether it is a duration.
	for word := range strings.FieldsSeq(result) {
		bare := strings.Trim(word, "()[],.")
		switch unit := strings.TrimLeft(bare, "0123456789.:"); {
		case (unit == "s" || unit == "ms") && unit == bare:
			held = ""
		case unit == "s", unit == "ms", unit == "" && strings.Count(bare, ":") == 2:
		case unit == "":
			_, _ = sum.WriteString(held)
			held = word
		default:
			_, _ = sum.WriteString(held)
			_, _ = sum.WriteString(word)
			held = ""
		}
	}
	_, _ = sum.WriteString(held)
	return sum.Sum64()
}
