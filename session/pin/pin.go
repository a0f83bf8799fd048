// Package pin keeps facts that the user has pinned before the model, word for
// word, through every compaction. The model has no way to change them.
//
// It may import session and internal.
package pin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"maki/internal/text"
	"maki/session"
)

// Pins are sent for ever, so they are capped.
const (
	maxPins  = 50
	maxSize  = 2000
	maxTotal = 8000
	savedKey = "pins"
)

type saved struct {
	Pins []string `json:"pins"`
	Told bool     `json:"told"` // The model has them as they are.
}

type board struct {
	s *session.Session

	mu sync.Mutex
	saved
}

// Extension adds pins to a session.
func Extension(s *session.Session) session.Feature {
	b := &board{s: s, saved: saved{Told: true}}
	return session.Feature{
		Name: "pin",
		Commands: []session.Command{
			{Name: "pin", Description: "Keep a fact before the model through every compaction", Hint: "fact", Run: b.pin},
			{Name: "pins", Description: "List the pinned facts", Run: b.list},
			{Name: "unpin", Description: "Remove a pinned fact", Hint: "number | text | all", Run: b.unpin},
		},
		Open: func() error { return s.Saved(savedKey, &b.saved) }, Brief: b.brief, Anchor: b.anchor,
	}
}

func (b *board) set(pins []string) error {
	next := saved{Pins: pins}
	if err := b.s.Save(savedKey, next); err != nil {
		return err
	}
	b.saved = next
	return nil
}

func (b *board) pin(inv *session.Invocation) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch fact := inv.Args; {
	case fact == "":
		return "", session.Invalid("write the fact after `/pin`.")
	case slices.Contains(b.Pins, fact):
		return "That is pinned already.", nil
	case len(fact) > maxSize:
		return "", session.Invalid("that is too long: a pin may have at most %d bytes. Put longer guidance in AGENTS.md.", maxSize)
	case len(b.Pins) == maxPins || len(strings.Join(b.Pins, ""))+len(fact) > maxTotal:
		return "", session.Invalid("the limit is %d pins, and %d bytes in all. Remove one with `/unpin`.", maxPins, maxTotal)
	}
	return fmt.Sprintf("Pinned, as number %d.", len(b.Pins)+1), b.set(append(slices.Clip(b.Pins), inv.Args))
}

func (b *board) unpin(inv *session.Invocation) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, err := strconv.Atoi(inv.Args)
	switch {
	case len(b.Pins) == 0:
		return nothingPinned, nil
	case strings.EqualFold(inv.Args, "all"):
		return "Removed " + text.Count(len(b.Pins), "pin") + ".", b.set(nil)
	case inv.Args == "" && len(b.Pins) == 1:
		n = 1
	case err != nil:
		n = slices.Index(b.Pins, inv.Args) + 1
	}
	if n < 1 || n > len(b.Pins) {
		return "", session.Invalid("give a pin's number, its exact text, or `all`.\n\n%s", b.numbered())
	}
	return fmt.Sprintf("Removed pin %d.", n), b.set(slices.Delete(slices.Clone(b.Pins), n-1, n))
}

const nothingPinned = "Nothing is pinned."

func (b *board) list(*session.Invocation) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return cmp.Or(b.numbered(), nothingPinned), nil
}

func (b *board) numbered() string {
	lines := make([]string, len(b.Pins))
	for i, fact := range b.Pins {
		lines[i] = fmt.Sprintf("%d. %s", i+1, fact)
	}
	return strings.Join(lines, "\n")
}

func (b *board) anchor() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.note()
}

func (b *board) note() string {
	if len(b.Pins) == 0 {
		return ""
	}
	return session.Note("The user has pinned these facts, in place of any pinned before. They hold throughout.\n" + text.Fence(b.numbered()))
}

func (b *board) brief(context.Context) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Told {
		return ""
	}
	b.Told = true
	b.s.ShowFailure(b.s.Save(savedKey, b.saved))
	return cmp.Or(b.note(), session.Note("The user has removed all pinned facts."))
}
