package search

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignoreFile is the rules of one .gitignore, over those of the folders above it.
type ignoreFile struct {
	parent *ignoreFile
	dir    string // With a trailing slash.
	rules  []rule
}

type rule struct {
	glob     string // In doublestar's syntax.
	negated  bool
	dirOnly  bool
	anchored bool // It matches the path from dir, not only the name.

	// A name must begin and end so to match. If plain, that is enough.
	prefix, suffix string
	plain          bool
}

// with returns the rules of source, which is in dir, over f.
func (f *ignoreFile) with(dir, source string) *ignoreFile {
	var rules []rule
	for line := range strings.Lines(source) {
		if r, ok := parseRule(strings.TrimRight(line, "\r\n")); ok {
			rules = append(rules, r)
		}
	}
	if rules == nil {
		return f
	}
	return &ignoreFile{parent: f, dir: strings.TrimSuffix(dir, "/") + "/", rules: rules}
}

func parseRule(line string) (r rule, ok bool) {
	trimmed := strings.TrimRight(line, " ")
	if slashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); slashes%2 == 1 && trimmed != line {
		trimmed += " " // That space was escaped.
	}
	if trimmed == "" || trimmed[0] == '#' {
		return r, false
	}
	line, r.negated = strings.CutPrefix(trimmed, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")

	const special = `*?[]\`
	r.prefix = line
	if first := strings.IndexAny(line, special); first >= 0 {
		last := strings.LastIndexAny(line, special)
		r.prefix, r.suffix = line[:first], strings.TrimPrefix(line[last+1:], "/")
		r.plain = !r.anchored && first == last && line[first] == '*'
	}
	r.glob = toGlob(line)
	return r, line != "" && !strings.HasSuffix(line, "/") && doublestar.ValidatePattern(r.glob)
}

var posixClasses = []string{
	"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z",
	"[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t", "[:blank:]", " \t",
}

// toGlob rewrites what git and doublestar read differently.
func toGlob(pattern string) string {
	if strings.Contains(pattern, "[:") {
		pattern = strings.NewReplacer(posixClasses...).Replace(pattern)
	}
	var glob strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			glob.WriteByte(c)
			i++
		case c == '{', c == '}': // Git has no alternatives.
			glob.WriteByte('\\')
		case c == '*' && strings.HasPrefix(pattern[i:], "***"):
			continue
		}
		glob.WriteByte(pattern[i])
	}
	if strings.HasSuffix(glob.String(), "/**") || glob.String() == "**" {
		glob.WriteString("/*") // Git means what is inside, and not the folder itself.
	}
	return glob.String()
}

// ignores reports whether the file at a slash-separated path is ignored,
// given that the folders above it are not.
func (f *ignoreFile) ignores(file string, isDir bool) bool {
	name := path.Base(file)
	for ; f != nil; f = f.parent {
		for _, r := range slices.Backward(f.rules) {
			subject := name
			if r.anchored {
				subject = strings.TrimPrefix(file, f.dir)
			}
			if (isDir || !r.dirOnly) && r.matches(subject) {
				return !r.negated
			}
		}
	}
	return false
}

func (r *rule) matches(subject string) bool {
	rest, ok := strings.CutPrefix(subject, r.prefix)
	return ok && strings.HasSuffix(rest, r.suffix) && (r.plain || doublestar.MatchUnvalidated(r.glob, subject))
}
