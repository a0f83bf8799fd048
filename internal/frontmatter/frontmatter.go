// Package frontmatter reads Markdown files that may begin with a block of YAML,
// as skills, commands and notes do.
//
// It may import internal/config and internal/text.
package frontmatter

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"maki/internal/config"
	"maki/internal/text"
)

const maxBlock = 64 << 10

// Document is a file's top-level fields, as text, and what follows them.
type Document struct {
	Fields map[string]string
	Body   string
}

// Parse splits a file. People write values that YAML forbids or misreads, such as
// "Use when: x", "Fix #12" and "[file] [line]", and other agents take them. So each
// field is read by itself, and is YAML only if it is quoted or a block.
func Parse(f config.File) (Document, error) {
	source := strings.TrimLeft(strings.ReplaceAll(strings.ReplaceAll(f.Text, "\r\n", "\n"), "\r", "\n"), " \t\n")
	if strings.ContainsRune(source, 0) {
		return Document{}, f.Errorf("not a text file")
	}
	first, rest, _ := strings.Cut(source, "\n")
	if !isRule(first) {
		return Document{Body: strings.TrimSpace(source)}, nil
	}
	var fields []field
	read, number := 0, 1
	for line := range strings.Lines(rest) {
		read, number = read+len(line), number+1
		key, value, ok := strings.Cut(line, ":")
		switch bare := strings.TrimSpace(line); {
		case isRule(line):
			return document(f, fields, rest[read:])
		case read > maxBlock:
			return Document{}, f.Errorf("the front matter is not closed by --- within %d KiB", maxBlock>>10)
		case line[0] == '#', fields == nil && (bare == "" || bare[0] == '#'):
		case fields != nil && (bare == "" || strings.IndexByte(" \t-]}", line[0]) >= 0):
			fields[len(fields)-1].source += line
		case ok && text.IsName(strings.ReplaceAll(strings.Trim(key, ` "'`), ".", ""), 100):
			fields = append(fields, field{strings.ToLower(strings.Trim(key, ` "'`)), value, number})
		case strings.Contains(rest[read:], "\n---") || strings.HasPrefix(rest[read:], "---"):
			return Document{}, &config.Error{Source: f.Path, Line: number, Err: errors.New(`the front matter needs "key: value" here`)}
		default:
			return Document{}, f.Errorf(unclosed)
		}
	}
	return Document{}, f.Errorf(unclosed)
}

const unclosed = "the front matter is not closed by ---"

func isRule(line string) bool { return strings.TrimRight(line, " \t\n\u00a0") == "---" }

// field is a key, and all that follows its colon.
type field struct {
	key, source string
	line        int
}

func document(f config.File, fields []field, body string) (Document, error) {
	d := Document{Fields: map[string]string{}, Body: strings.TrimSpace(body)}
	for _, field := range fields {
		value, ok := field.value()
		if !ok {
			return Document{}, &config.Error{Source: f.Path, Line: field.line, Err: fmt.Errorf("%s is not valid YAML: close its quote or bracket", field.key)}
		}
		d.Fields[field.key] = value
	}
	return d, nil
}

func (f field) value() (value string, ok bool) {
	source := strings.TrimSpace(f.source)
	if source == "" {
		return "", true
	}
	if strings.IndexByte(`"'|>`, source[0]) >= 0 {
		var parsed map[string]string
		if yaml.Unmarshal([]byte("key: "+f.source), &parsed) == nil {
			return strings.TrimSpace(parsed["key"]), true
		}
	}
	if closer, opens := map[byte]string{'"': `"`, '\'': "'", '[': "]", '{': "}"}[source[0]]; opens && !strings.Contains(source[1:], closer) {
		return "", false
	}
	source, _, _ = strings.Cut(source, " # ")
	return strings.Join(strings.Fields(source), " "), true
}

// Summary returns the description, or else the body's first line, in at most n bytes.
func (d Document) Summary(n int) string {
	summary := d.Fields["description"]
	if summary == "" {
		summary, _, _ = strings.Cut(strings.TrimLeft(d.Body, "# "), "\n")
	}
	return text.Line(summary, n)
}
