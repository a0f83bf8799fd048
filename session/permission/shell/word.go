package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Word is an argument, without its quoting.
type Word struct {
	Text    string
	Dynamic bool // What it expands to cannot be known.
	Glob    bool // It may expand to the names of files.
	Raw     bool // Text is its source, as it holds an expansion.

	path string // As a file's name; a leading ~ is the home folder.
}

// places are the expansions that stand for a known folder.
var places = map[string]string{"$HOME": "~", "${HOME}": "~", "$PWD": ".", "${PWD}": ".", "$(pwd)": "."}

func (a *analyzer) word(w *syntax.Word) (out Word) {
	var text strings.Builder
	home := false
	expansion := func(part syntax.WordPart) {
		place, known := places[a.text(part)]
		if out.Raw = true; known && text.Len() == 0 {
			text.WriteString(place)
			home = place == "~"
		} else {
			out.Dynamic = true
		}
	}
	for i, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			home = home || i == 0 && strings.HasPrefix(part.Value, "~")
			out.Glob = out.Glob || strings.ContainsAny(part.Value, "*?") || strings.Contains(part.Value, "[") && part.Value != "["
			text.WriteString(unescape(part.Value, ""))
		case *syntax.SglQuoted:
			out.Dynamic = out.Dynamic || part.Dollar && strings.Contains(part.Value, `\`)
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				if lit, ok := inner.(*syntax.Lit); ok {
					text.WriteString(unescape(lit.Value, "$`\"\\"))
				} else {
					expansion(inner)
				}
			}
		default:
			expansion(part)
		}
	}
	// As in ~bob or $PWD.old, a place must end with its segment.
	if out.path = text.String(); (home || out.Raw) && len(out.path) > 1 && out.path[1] != '/' {
		out.Dynamic = true
	} else if !home && strings.HasPrefix(out.path, "~") {
		out.path = "./" + out.path
	}
	// SplitBraces changes its word, so it gets a copy.
	if braced := (&syntax.Word{Parts: slices.Clone(w.Parts)}); syntax.SplitBraces(braced) {
		out.Dynamic = out.Dynamic || slices.ContainsFunc(braced.Parts, func(p syntax.WordPart) bool {
			_, ok := p.(*syntax.BraceExp)
			return ok
		})
	}
	if out.Text = text.String(); out.Dynamic || out.Raw {
		out.Text, out.Raw = a.text(w), true
	}
	return out
}

// unescape drops the backslashes before the given characters, or before any.
func unescape(s, escapable string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (escapable == "" || strings.IndexByte(escapable, s[i+1]) >= 0) {
			i++
		}
		out.WriteByte(s[i])
	}
	return out.String()
}

// From returns the files that w names from each of dirs, or nil if they cannot be known.
func (w Word) From(dirs []string) (paths []string) {
	if strings.HasPrefix(w.path, "~") || path.IsAbs(w.path) {
		return []string{w.path}
	}
	for _, dir := range dirs {
		paths = append(paths, dir+"/"+w.path)
	}
	return paths
}

// String returns the word with only the quoting that it needs.
func (w Word) String() string {
	if w.Raw || w.Text != "" && !strings.ContainsAny(w.Text, " \t\n'\"\\$`;&|<>()") {
		return w.Text
	}
	return "'" + strings.ReplaceAll(w.Text, "'", `'\''`) + "'"
}

func join(words []Word, show func(Word) string) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = show(w)
	}
	return strings.Join(texts, " ")
}

func plain(w Word) string { return w.Text }

// Name returns the program's name, without its folder.
func (c Command) Name() string {
	if len(c.Words) == 0 {
		return ""
	}
	return path.Base(cmp.Or(c.Words[0].path, c.Words[0].Text))
}

// String returns the command in the form that allow rules are matched against.
func (c Command) String() string {
	return strings.Join(append(slices.Clone(c.Vars), join(c.Words, Word.String)), " ")
}

// Readings returns every way of writing the command that a deny rule might
// have meant: quoting, assignments, a path and leading options hide nothing.
func (c Command) Readings() []string {
	if len(c.Words) == 0 {
		return nil
	}
	readings := []string{c.String(), c.Source, join(c.Words, Word.String)}
	name := []Word{{Text: c.Name()}}
	args := c.Words[1:]
	readings = append(readings, join(slices.Concat(name, args), plain))
	// As in git -C dir push. Whether an option takes a value is unknown, so try both.
	for i := 1; i < min(len(args), 16) && (isOption(args[i-1]) || i > 1 && isOption(args[i-2])); i++ {
		if !isOption(args[i]) {
			readings = append(readings, join(slices.Concat(name, args[i:]), plain))
		}
	}
	return readings
}

// Known returns the start of the command up to its first computed word, and
// whether there is such a word.
func (c Command) Known() (prefix string, open bool) {
	i := slices.IndexFunc(c.Words, func(w Word) bool { return w.Dynamic })
	if len(c.Words) == 0 || i == 0 {
		return "", true
	}
	if i < 0 {
		return "", false
	}
	return join(slices.Concat([]Word{{Text: c.Name()}}, c.Words[1:i]), plain) + " ", true
}

func isOption(w Word) bool { return len(w.Text) > 1 && w.Text[0] == '-' }
