// Package secret keeps known keys and passwords out of text.
//
// It may import no other package of Maki.
package secret

import (
	"bytes"
	"slices"
	"strings"
	"sync"
)

// MinLength is the length of the shortest secret. Shorter values are
// placeholders, such as EMPTY, and masking them would damage ordinary text.
const MinLength = 12

// Set is the secrets that the process knows. It only grows, and is safe for
// concurrent use.
type Set struct {
	mu      sync.RWMutex
	secrets []secret // Longest first, so that one holding another is masked whole.
}

type secret struct {
	value, mask string
	foreign     bool
}

// Add records one of Maki's own secrets. The name appears in its mask.
func (s *Set) Add(name, value string) { s.add(name, value, false) }

// AddForeign records a secret of the user's other programs. It is masked too, but they may have it.
func (s *Set) AddForeign(name, value string) { s.add(name, value, true) }

func (s *Set) add(name, value string, foreign bool) {
	if len(value) < MinLength {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.secrets, func(known secret) bool { return known.value == value && (foreign || !known.foreign) }) {
		return
	}
	grown := slices.Clone(s.secrets)
	for range 3 { // As it is, as JSON has it, and as JSON inside a JSON string has it.
		grown = append(grown, secret{value, "[masked:" + name + "]", foreign})
		if !strings.ContainsAny(value, `"\`) {
			break
		}
		value = strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(value)
	}
	slices.SortStableFunc(grown, func(a, b secret) int { return len(b.value) - len(a.value) })
	s.secrets = grown
}

func (s *Set) all() []secret {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.secrets
}

// Withholds reports whether text holds a secret that no child process may have.
func (s *Set) Withholds(text string) bool {
	return slices.ContainsFunc(s.all(), func(known secret) bool { return !known.foreign && strings.Contains(text, known.value) })
}

// Mask replaces every secret in text.
func (s *Set) Mask(text string) string {
	for _, known := range s.all() {
		text = strings.ReplaceAll(text, known.value, known.mask)
	}
	return text
}

// MaskBytes is Mask for bytes. It returns data itself if that holds no secret.
func (s *Set) MaskBytes(data []byte) []byte {
	for _, known := range s.all() {
		if value := []byte(known.value); bytes.Contains(data, value) {
			data = bytes.ReplaceAll(data, value, []byte(known.mask))
		}
	}
	return data
}

// Unfinished returns the length of the longest end of data that begins a
// secret. A stream must hold that much back until it knows what follows.
func (s *Set) Unfinished(data []byte) (longest int) {
	for _, known := range s.all() {
		for n := min(len(known.value)-1, len(data)); n > longest; n-- {
			if string(data[len(data)-n:]) == known.value[:n] {
				longest = n
			}
		}
	}
	return longest
}

// AddedMask returns a mask that after holds more often than before, or "".
// Writing such a change would store the mask where the secret belongs.
func (s *Set) AddedMask(before, after string) string {
	for _, known := range s.all() {
		if strings.Count(after, known.mask) > strings.Count(before, known.mask) {
			return known.mask
		}
	}
	return ""
}
