// Package outline lists what a source file defines, and on which lines. Go is
// parsed; the other languages are scanned by the table in languages.go, so a
// file with syntax errors still gets an outline.
//
// It may import internal.
package outline

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/text"
)

// Item is a definition.
type Item struct {
	Name      string // The least that identifies it, such as "class Store" or "load()".
	Signature string // Its header, on one line.
	From, To  int    // Its lines, decorators and attributes included.
	Members   []Item
}

// ErrUnsupported is returned for a file in another language.
var ErrUnsupported = errors.New("is not Go, Python, JavaScript, TypeScript, Rust, Java, C, C++, Lua, shell or Markdown, so it has no outline")

// maxSignature is the most of a header that is kept.
const maxSignature = 160

// Parse returns the items of a file. Its name, or else its #! line, tells the language.
func Parse(name string, source []byte) ([]Item, error) {
	src := strings.TrimPrefix(string(source), "\uFEFF")
	for _, key := range []string{strings.ToLower(filepath.Ext(name)), interpreter(src)} {
		for _, lang := range languages {
			if key != "" && slices.Contains(strings.Fields(lang.files), key) {
				return lang.parse(src), nil
			}
		}
	}
	return nil, ErrUnsupported
}

// interpreter returns "python" for a script that begins "#!/usr/bin/env python3".
func interpreter(src string) string {
	line, _, _ := strings.Cut(src, "\n")
	if line, ok := strings.CutPrefix(line, "#!"); ok {
		for word := range strings.FieldsSeq(line) {
			if word = filepath.Base(word); word != "env" && word[0] != '-' {
				return strings.TrimRight(word, "0123456789.")
			}
		}
	}
	return ""
}

// Of returns a file's outline, an item a line. The longest signatures give way
// to names until it is within a fifth of the file's size, and within limit bytes.
// No name is left out, so a file that is little but names can exceed either.
func Of(name string, source []byte, limit int) (string, error) {
	const small = 1 << 10 // A file whose outline is cheap, however it compares.
	items, err := Parse(name, source)
	if err != nil {
		return "", err
	}
	if len(items) == 0 {
		return "[The file defines nothing to outline.]\n", nil
	}
	if len(source) > small {
		limit = min(limit, len(source)/5)
	}
	var out bytes.Buffer
	for _, width := range []int{maxSignature, 100, 70, 50, 30, 0} {
		out.Reset()
		if render(&out, items, "", width, limit); out.Len() <= limit {
			break
		}
	}
	if out.Len() > limit {
		out.Reset()
		render(&out, packed(items), "", 0, math.MaxInt)
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD"), nil
}

// render gives up once it has passed limit.
func render(out *bytes.Buffer, items []Item, indent string, width, limit int) {
	for _, item := range items {
		if out.Len() > limit {
			return
		}
		label := item.Signature
		if label == "" || len(label) > width {
			label = text.Line(item.Name, 2*maxSignature)
		}
		fmt.Fprintf(out, "%s%d-%d %s\n", indent, item.From, item.To, label)
		render(out, item.Members, indent+" ", width, limit)
	}
}

// packed puts constants and the like, where each has one line and the lines follow on, several to an item.
func packed(items []Item) (out []Item) {
	simple := func(item Item) bool { return item.From == item.To && !strings.ContainsAny(item.Name, " (") }
	for i, item := range items {
		item.Members = packed(item.Members)
		if last := len(out) - 1; i > 0 && simple(items[i-1]) && simple(item) && item.From == out[last].To+1 && len(out[last].Name) < maxSignature {
			out[last].Name, out[last].To = out[last].Name+" "+item.Name, item.To
		} else {
			out = append(out, item)
		}
	}
	return out
}

// imports is the name of the one item that a run of imports becomes.
const imports = "imports"

// add appends an item.
func add(items []Item, item Item) []Item {
	if last := len(items) - 1; last >= 0 && item.Name == imports && items[last].Name == imports {
		items[last].To = item.To
		return items
	}
	return append(items, item)
}
