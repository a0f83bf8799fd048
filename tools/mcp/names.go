package mcp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"maki/internal/text"
)

// maxName is the longest name of a tool that every model API takes.
const maxName = 64

// Prefix returns what a server's tools begin with: its name, as model APIs allow
// it. It never holds the separator, so two prefixes never yield one tool name.
func Prefix(server string, taken func(prefix string) bool) string {
	words := strings.FieldsFunc(safe(server), func(r rune) bool { return r == '_' })
	base := cmp.Or(strings.TrimSuffix(text.Head(strings.Join(words, "_"), 40), "_"), "server")
	if base[0] < 'A' {
		base = "_" + base // Gemini takes no digit or - there.
	}
	prefix := base
	for n := 2; taken(prefix); n++ {
		prefix = fmt.Sprintf("%s-%d", base, n)
	}
	return prefix
}

// toolName returns prefix__tool. A name that has to be changed ends in a hash of
// the original, so it is unique, and the same whatever else the server lists.
func toolName(prefix, tool string) string {
	name := prefix + "__" + tool
	if text.IsName(name, maxName) {
		return name
	}
	sum := sha256.Sum256([]byte(tool))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return text.Head(safe(name), maxName-len(suffix)) + suffix
}

func safe(name string) string {
	return strings.Map(func(r rune) rune {
		if !text.IsName(string(r), 1) {
			return '_'
		}
		return r
	}, name)
}
