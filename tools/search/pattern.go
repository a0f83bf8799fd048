package search

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Pattern is a regular expression to be matched against lines. It is tried only
// on those that hold a literal that every match needs.
type Pattern struct {
	*regexp.Regexp
	prog    *syntax.Prog
	needles []needle // A match holds at least one. Empty if nothing is known.
	fold    bool     // The needles are in lower case, and so must the text be.
}

// Compile parses a regular expression in Go's syntax.
func Compile(expr string) (*Pattern, error) {
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{Regexp: re, prog: prog}
	required := literals(tree)
	p.fold = slices.ContainsFunc(required, func(l literal) bool { return l.fold })
	for _, l := range required {
		text := []byte(l.text)
		if p.fold {
			text = appendLower(nil, text)
		}
		p.needles = append(p.needles, newNeedle(text))
	}
	return p, nil
}

type literal struct {
	text string
	fold bool
}

// literals returns strings of which every match of re holds at least one.
func literals(re *syntax.Regexp) (required []literal) {
	const most = 16 // Each costs a pass over the text.
	switch re.Op {
	case syntax.OpLiteral:
		// U+FFFD also matches stray bytes, and only ASCII is folded here.
		fold := re.Flags&syntax.FoldCase != 0
		for piece := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool {
			return r == utf8.RuneError || fold && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
		}) {
			required = better(required, []literal{{piece, fold}})
		}
	case syntax.OpCapture, syntax.OpPlus:
		return literals(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return literals(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			required = better(required, literals(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := literals(sub)
			if required = append(required, more...); more == nil || len(required) > most {
				return nil
			}
		}
	}
	return required
}

// better returns the set that is likely to be found less often.
func better(a, b []literal) []literal {
	score := func(set []literal) int {
		if set == nil {
			return 0
		}
		shortest := slices.MinFunc(set, func(x, y literal) int { return len(x.text) - len(y.text) })
		return 32*min(len(shortest.text), 32) - len(set)
	}
	if score(b) > score(a) {
		return b
	}
	return a
}

// needle is a literal, and the place of the byte in it that is likely rarest.
type needle struct {
	text []byte
	rare int
}

// commonBytes are the bytes of source code, commonest first.
const commonBytes = " \te\ntrainos0lc,ud/p)(fm.1xh_g=b2v\"y:}{ASTERI3w4CO6k8N-P5LMD*"

func newNeedle(text []byte) needle {
	n, best := needle{text: text}, -1
	for i, c := range text {
		rank := strings.IndexByte(commonBytes, c)
		if rank < 0 {
			rank = len(commonBytes)
		}
		if rank > best {
			n.rare, best = i, rank
		}
	}
	return n
}

// index returns the first place at or after from where data holds n, or len(data).
func (n needle) index(data []byte, from int) int {
	for at, misses := from, 0; at+len(n.text) <= len(data); at++ {
		if misses++; misses > 16+(at-from)/32 { // The byte is not rare here.
			if i := bytes.Index(data[at:], n.text); i >= 0 {
				return at + i
			}
			break
		}
		i := bytes.IndexByte(data[at+n.rare:], n.text[n.rare])
		if i < 0 {
			break
		}
		if at += i; bytes.HasPrefix(data[at:], n.text) {
			return at
		}
	}
	return len(data)
}

// appendLower appends src with its ASCII letters in lower case, eight at a time.
func appendLower(dst, src []byte) []byte {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	dst = append(dst, src...)
	rest := dst[len(dst)-len(src):]
	for ; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word &^ tops
		upper := (low + (0x80-'A')*ones) &^ (low + (0x80-'Z'-1)*ones) &^ word & tops
		binary.LittleEndian.PutUint64(rest, word|upper>>2)
	}
	for i, c := range rest {
		if 'A' <= c && c <= 'Z' {
			rest[i] = c + 'a' - 'A'
		}
	}
	return dst
}

// finder finds the lines of a text that match a Pattern. It is reused from text to text.
type finder struct {
	*Pattern
	lines    *automaton
	text     []byte
	haystack []byte // Where the needles are sought; nil to try every line.
	lower    []byte
	next     []int // For each needle, where it is next found.
}

func (f *finder) reset(text []byte) {
	if f.lines == nil {
		f.lines = newAutomaton(f.Regexp, f.prog)
	}
	f.text, f.haystack = text, text
	switch {
	case len(f.needles) == 0:
		f.haystack = nil
	case !f.fold:
	case bytes.Contains(text, []byte("\u212A")), bytes.Contains(text, []byte("\u017F")): // These fold to k and s.
		f.haystack = nil
	default:
		f.lower = appendLower(f.lower[:0], text)
		f.haystack = f.lower
	}
	f.next = f.next[:0]
	for range f.needles {
		f.next = append(f.next, -1)
	}
}

// find returns the start of the first matching line at or after from, which
// must itself start a line, or len(text).
func (f *finder) find(from int) int {
	for from < len(f.text) {
		if f.haystack != nil {
			for i, n := range f.needles {
				if f.next[i] < from {
					f.next[i] = n.index(f.haystack, from)
				}
			}
			hit := slices.Min(f.next)
			if hit == len(f.text) {
				break
			}
			from += bytes.LastIndexByte(f.text[from:hit], '\n') + 1
		}
		line, next := lineAt(f.text, from)
		if f.lines.match(line) {
			return from
		}
		from = next
	}
	return len(f.text)
}

// lineAt returns the line that starts at from, without its ending, and the start of the next.
func lineAt(text []byte, from int) (line []byte, next int) {
	line, rest, _ := bytes.Cut(text[from:], newline)
	return bytes.TrimSuffix(line, []byte("\r")), len(text) - len(rest)
}

var newline = []byte("\n")
