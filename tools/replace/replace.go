// Package replace finds text in a file and puts other text in its place.
//
// Bytes outside the replaced span never change, whatever the file's encoding.
// Matching forgives line endings and, failing an exact match, white space, but
// nothing else: a looser match would edit code that the model has not seen.
//
// It may import no other package of Maki.
package replace

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Edit is one replacement.
type Edit struct {
	Old, New string
	All      bool
}

// Outcome is what an Edit did.
type Outcome struct {
	Content string
	Count   int
	Loose   bool // White space differed.
}

type span struct{ from, to int }

const bom = "\uFEFF"

// Apply makes an edit, unless the result would be larger than maxSize. Its
// errors are worded for the model.
func Apply(content string, e Edit, maxSize int) (Outcome, error) {
	body, hadBOM := strings.CutPrefix(content, bom)
	if hadBOM {
		e.Old, e.New = strings.TrimPrefix(e.Old, bom), strings.TrimPrefix(e.New, bom)
	}
	switch e.Old {
	case "":
		return Outcome{}, errors.New("old_string is empty; to create or replace a whole file, use write")
	case e.New:
		return Outcome{}, errors.New("old_string and new_string are the same, so there is nothing to change")
	}

	spans, rewrite, loose := locate(body, e)
	if len(spans) == 0 {
		return Outcome{}, notFound(body, e.Old)
	}
	if len(spans) > 1 && !e.All {
		return Outcome{}, ambiguous(body, spans)
	}
	size := len(content) + max(0, len(e.New)-len(e.Old))*len(spans)
	if size > maxSize {
		return Outcome{}, fmt.Errorf("the result would be larger than %d MiB", maxSize>>20)
	}
	var out strings.Builder
	out.Grow(size)
	out.WriteString(content[:len(content)-len(body)])
	at := 0
	for _, s := range spans {
		updated, err := rewrite(s)
		if err != nil {
			return Outcome{}, err
		}
		out.WriteString(body[at:s.from])
		out.WriteString(updated)
		at = s.to
	}
	out.WriteString(body[at:])
	return Outcome{out.String(), len(spans), loose}, nil
}

// locate returns the places that e names, and a function that gives the new text of each.
func locate(body string, e Edit) (spans []span, rewrite func(span) (string, error), loose bool) {
	literal := func(span) (string, error) { return e.New, nil }
	crlf := strings.Contains(body, "\r\n")
	if !crlf || strings.Contains(e.Old, "\r") { // With a CR, the model is minding the endings itself.
		if spans = findAll(body, e.Old, e.All); spans != nil {
			return spans, literal, false
		}
	}
	old, updated := toLF(e.Old), toLF(e.New)
	if !strings.ContainsAny(old, "\r\n") { // No ending can be in the way.
		spans = findAll(body, old, e.All)
	} else if spans = findAll(toLF(body), old, e.All); spans != nil {
		widen(body, spans)
	}
	if spans != nil {
		return spans, newMerger(body, old, updated, false).merge, false
	}
	old, updated = trimBlankLines(old, updated)
	return findLoosely(body, old, updated == "" && strings.HasSuffix(e.Old, "\n"), e.All), newMerger(body, old, updated, true).merge, true
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// findAll returns the places of needle. When only one is wanted, overlapping
// ones count too, since they make the choice just as unclear, but a few will do.
func findAll(haystack, needle string, all bool) (spans []span) {
	const enough = 11
	for at := 0; all || len(spans) < enough; {
		i := strings.Index(haystack[at:], needle)
		if i < 0 {
			break
		}
		spans = append(spans, span{at + i, at + i + len(needle)})
		if at += i + 1; all {
			at += len(needle) - 1
		}
	}
	return spans
}

// widen turns places in toLF(body) into places in body.
func widen(body string, spans []span) {
	cursor := func() func(int) int {
		narrow, wide := 0, 0
		return func(target int) int {
			for narrow < target {
				step := target - narrow
				if i := strings.Index(body[wide:min(len(body), wide+step+1)], "\r\n"); i >= 0 {
					step, wide = i+1, wide+1
				}
				narrow, wide = narrow+step, wide+step
			}
			return wide
		}
	}
	from, to := cursor(), cursor()
	for i, s := range spans {
		spans[i] = span{from(s.from), to(s.to)}
	}
}

// trimBlankLines drops the blank lines around old, and as many around updated.
func trimBlankLines(old, updated string) (string, string) {
	a, b := strings.Split(old, "\n"), strings.Split(updated, "\n")
	for ; len(a) > 0 && blank(a[0]); a = a[1:] {
		if len(b) > 1 && blank(b[0]) {
			b = b[1:]
		}
	}
	for ; len(a) > 0 && blank(a[len(a)-1]); a = a[:len(a)-1] {
		if len(b) > 1 && blank(b[len(b)-1]) {
			b = b[:len(b)-1]
		}
	}
	return strings.Join(a, "\n"), strings.Join(b, "\n")
}

// findLoosely returns the runs of whole lines that equal old's but for white
// space. A span holds its last line's ending only if withEnding is set.
func findLoosely(body, old string, withEnding, all bool) (spans []span) {
	if old == "" {
		return nil
	}
	flat := squeeze(body)
	lines := strings.Count(old, "\n") + 1
	flatAt, at := 0, 0
	for _, s := range findAll(flat, squeeze(old), all) {
		at = skipLines(body, at, strings.Count(flat[flatAt:s.from], "\n"))
		flatAt = s.from
		end := skipLines(body, at, lines)
		if !withEnding {
			last, _ := splitEnding(body[at:end])
			end = at + len(last)
		}
		spans = append(spans, span{at, end})
	}
	return spans
}

// squeeze trims each line and shortens its runs of spaces to one. It puts a CR
// before each line and an LF after, so that only whole lines can match.
func squeeze(s string) string {
	var out strings.Builder
	out.Grow(len(s) + len(s)/8)
	for line := range strings.Lines(s) {
		separator := byte('\r')
		for word := range strings.FieldsSeq(line) {
			out.WriteByte(separator)
			out.WriteString(word)
			separator = ' '
		}
		if separator == '\r' {
			out.WriteByte(separator)
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func skipLines(s string, at, n int) int {
	for ; n > 0; n-- {
		_, rest, _ := strings.Cut(s[at:], "\n")
		at = len(s) - len(rest)
	}
	return at
}

func lineOf(s string, at int) int { return 1 + strings.Count(s[:at], "\n") }

func ambiguous(body string, spans []span) error {
	const listed = 10
	var lines []string
	for _, s := range spans[:min(len(spans), listed)] {
		lines = append(lines, strconv.Itoa(lineOf(body, s.from)))
	}
	if len(spans) > listed {
		lines = append(lines, "and more")
	}
	return fmt.Errorf("old_string is found more than once, at lines %s; add surrounding lines to make it unique, or set replace_all",
		strings.Join(lines, ", "))
}

func notFound(body, old string) error {
	advice := "read the file and copy the text exactly, without line numbers"
	first, _, several := strings.Cut(strings.TrimSpace(old), "\n")
	if at := strings.Index(body, strings.TrimSpace(first)); several && at >= 0 {
		advice = fmt.Sprintf("its first line is at line %d, but what follows differs; %s", lineOf(body, at), advice)
	}
	if strings.ContainsRune(old, utf8.RuneError) && !utf8.ValidString(body) {
		advice = "the file is not UTF-8, and \uFFFD stands for bytes that cannot be typed; leave those out of old_string"
	}
	return errors.New("old_string was not found: " + advice)
}
