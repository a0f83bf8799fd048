package replace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// merger writes new text in the style of the text that it replaces. Lines that
// the edit leaves alone keep their bytes; the others take the file's line
// ending and, after a loose match, its indentation.
type merger struct {
	body         string
	old, updated []string // Lines, without endings.
	head, tail   int      // How many lines they share at each end.
	loose        bool

	ending   string // Of the last line looked at,
	endingAt int    // which ends here.
}

func newMerger(body, old, updated string, loose bool) *merger {
	m := &merger{body: body, old: strings.Split(old, "\n"), updated: strings.Split(updated, "\n"), loose: loose}
	most := min(len(m.old), len(m.updated))
	for m.head < most && m.old[m.head] == m.updated[m.head] {
		m.head++
	}
	for m.head+m.tail < most && m.old[len(m.old)-1-m.tail] == m.updated[len(m.updated)-1-m.tail] {
		m.tail++
	}
	// Where the text starts in mid-line, its first line is only the same in first place.
	if loose && indentOf(m.old[0]) == "" && m.tail == len(m.old) {
		m.tail--
	}
	return m
}

// merge returns the new text for a span. Spans must come in order.
func (m *merger) merge(s span) (string, error) {
	found := strings.SplitAfter(m.body[s.from:s.to], "\n")
	var indents indenter
	if m.loose {
		indents = newIndenter(m.old, found)
	}
	var out strings.Builder
	for i, line := range m.updated {
		inTail := i >= len(m.updated)-m.tail
		j := i // The old line that this one stands for, if any.
		if inTail {
			j += len(m.old) - len(m.updated)
		}
		var was, ending string
		paired := inTail || j < len(m.old)-m.tail
		if paired {
			was, ending = splitEnding(found[j])
		}
		switch {
		case inTail || i < m.head:
			line = was
		case !m.loose || blank(line):
		case i == 0 && indents.midLine && indentOf(line) == "":
			line = indentOf(found[0]) + line
		case paired && !blank(was) && indentOf(line) == indentOf(m.old[j]) && (j > 0 || !indents.midLine):
			line = indentOf(was) + line[len(indentOf(line)):]
		case !indents.consistent:
			return "", fmt.Errorf("old_string is at line %d, but nested differently there, so the new lines cannot be indented safely; "+
				"read the file and copy its indentation", lineOf(m.body, s.from))
		default:
			line = indents.convert(indentOf(line)) + line[len(indentOf(line)):]
		}
		out.WriteString(line)
		if i < len(m.updated)-1 {
			out.WriteString(cmp.Or(ending, m.endingNear(s.from)))
		}
	}
	return out.String(), nil
}

// endingNear returns the ending of the line at an offset, or else of the one before.
func (m *merger) endingNear(at int) string {
	if at >= m.endingAt {
		m.endingAt = skipLines(m.body, at, 1)
		_, m.ending = splitEnding(m.body[:strings.LastIndexByte(m.body[:m.endingAt], '\n')+1])
	}
	return cmp.Or(m.ending, "\n")
}

func splitEnding(line string) (text, ending string) {
	text, ok := strings.CutSuffix(line, "\n")
	if ok {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, line[len(text):]
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// indenter turns the model's indentation into the file's, going by the lines that matched.
type indenter struct {
	known       map[string]string
	base, there string // The first pair.
	tab         int    // The width of a tab.
	num, den    int    // The file's step over the model's.
	useTabs     bool
	consistent  bool // The lines nest alike in both.
	midLine     bool // The model's text starts after the first line's indentation.
}

func newIndenter(old, found []string) indenter {
	whole := fitIndents(old, found)
	if len(old) == 1 || indentOf(old[0]) != "" || indentOf(found[0]) == "" {
		return whole
	}
	rest := fitIndents(old[1:], found[1:])
	if rest.midLine = true; !whole.consistent || rest.width(rest.base) == rest.width(rest.there) {
		return rest
	}
	return whole
}

func fitIndents(old, found []string) indenter {
	in := indenter{known: map[string]string{}, tab: 4, num: 1, den: 1, consistent: true}
	var pairs [][2]string
	for i, line := range old {
		mine, theirs := indentOf(line), indentOf(found[i])
		if known, seen := in.known[mine]; seen && !blank(line) {
			in.consistent = in.consistent && known == theirs
		} else if !blank(line) {
			in.known[mine], pairs = theirs, append(pairs, [2]string{mine, theirs})
			in.useTabs = in.useTabs || strings.HasPrefix(theirs, "\t")
		}
	}
	in.base, in.there = pairs[0][0], pairs[0][1]
	if n := strings.Count(in.there, "\t"); len(pairs) == 1 && n > 0 && !strings.Contains(in.base, "\t") && len(in.base) == 2*n {
		in.tab = 2
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return in.width(a[0]) - in.width(b[0]) })
	for i := len(pairs) - 1; i > 0; i-- {
		num, den := in.width(pairs[i][1])-in.width(pairs[i-1][1]), in.width(pairs[i][0])-in.width(pairs[i-1][0])
		if in.consistent = in.consistent && num > 0 && den > 0; in.consistent {
			in.num, in.den = num, den
		}
	}
	return in
}

func (in indenter) width(indent string) int {
	return len(indent) + (in.tab-1)*strings.Count(indent, "\t")
}

func (in indenter) convert(indent string) string {
	if known, ok := in.known[indent]; ok {
		return known
	}
	if deeper, ok := strings.CutPrefix(indent, in.base); ok && in.there == "" && len(in.known) == 1 {
		return deeper // The match shows nothing of the file's style.
	}
	width := max(0, in.width(in.there)+(in.width(indent)-in.width(in.base))*in.num/in.den)
	if in.useTabs {
		return strings.Repeat("\t", width/in.tab) + strings.Repeat(" ", width%in.tab)
	}
	return strings.Repeat(" ", width)
}
