package permission

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"maki/internal/pathx"
	"maki/internal/text"
)

// Rule allows or denies some calls of a tool.
type Rule struct {
	Tool    string `json:"tool"`
	Pattern string `json:"pattern"`
	Deny    bool   `json:"deny,omitzero"`
	Exact   bool   `json:"exact,omitzero"` // Pattern has no wildcards, whatever it holds.

	source string   // The file it came from; empty for a session's.
	paths  []string // Pattern as absolute paths, where it governs files.
}

func (r Rule) String() string { return r.Pattern }

// Source says where the rule comes from.
func (r Rule) Source() string {
	if r.source == "" {
		return "this session"
	}
	return r.source
}

func (r Rule) coversAll() bool { return !r.Exact && (r.Pattern == "*" || r.Pattern == "**") }

// matchesText applies the rule to a command.
func (r Rule) matchesText(command string) bool {
	if command == r.Pattern || r.coversAll() {
		return true
	}
	if r.Exact || !strings.Contains(r.Pattern, "*") {
		return false
	}
	if bare, ok := strings.CutSuffix(r.Pattern, " *"); ok && text.Wildcard(bare, command) {
		return true
	}
	return text.Wildcard(r.Pattern, command)
}

// matchesPath applies the rule to an absolute path.
func (r Rule) matchesPath(file string) bool {
	if r.Exact || r.coversAll() {
		return file == r.Pattern || r.coversAll()
	}
	file = filepath.ToSlash(file)
	for _, pattern := range r.paths {
		if matchPath(pattern, file, r.Deny) {
			return true
		}
	}
	// As in .gitignore, denying a bare name denies it in every folder.
	return r.Deny && !strings.Contains(r.Pattern, "/") && text.Wildcard(r.Pattern, path.Base(file))
}

func matchPath(pattern, file string, deny bool) bool {
	if dir, ok := strings.CutSuffix(pattern, "/**"); ok && !strings.Contains(dir, "*") {
		return pathx.Within(dir, file) || dir == ""
	}
	if prefix := strings.TrimRight(pattern, "*"); !strings.Contains(prefix, "*") {
		return file == pattern || prefix != pattern && strings.HasPrefix(file, prefix) || deny && pathx.Within(pattern, file)
	}
	// Only * is special: folders may well have brackets in their names.
	return doublestar.MatchUnvalidated(literalBrackets.Replace(pattern), file)
}

var literalBrackets = strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "?", `\?`)
