package outline

import (
	"strings"
	"unicode/utf8"
)

type kind uint8

const (
	mark      kind = iota // Punctuation.
	word                  // A name, keyword or number.
	literal               // A string or a regular expression.
	directive             // A line of C's preprocessor.
)

type token struct {
	text      string
	line, end int // Its first and last lines.
	column    int // Set if it breaks.
	pair      int // For an opening bracket, the index of the closing one.
	kind      kind
	spaced    bool // Space or a comment comes before it.
	breaks    bool // It begins a line, and not a continued one.
}

// span is a kind of comment or string.
type span struct {
	open, close string
	comment     bool
	multiline   bool
	raw         bool     // A backslash escapes nothing.
	nests       bool     // As Rust's comments do.
	expands     bool     // The shell's ${…} may hold quotes of its own.
	holes       []string // What begins code within it. The last byte is a bracket.
}

// maxDepth bounds the recursion into strings and blocks.
const maxDepth = 64

// lexer turns source into tokens, without its comments.
type lexer struct {
	*grammar
	src    string
	at     int
	line   int
	tokens []token

	lineStart      int
	spaced, breaks bool
	depth          int      // Of code within strings.
	unclosed       int      // The last line on which a slash began no regular expression.
	untried        int      // How many bytes, at the source's end, no failed search for a JSX element has read.
	heredocs       []string // The ends of those that begin on the next line.
}

func (g *grammar) lex(src string) []token {
	l := &lexer{grammar: g, src: src, line: 1, breaks: true, untried: len(src), tokens: make([]token, 0, len(src)/4)}
	for l.at < len(src) {
		l.next()
	}
	return l.tokens
}

func (l *lexer) rest() string { return l.src[l.at:] }

// last returns the latest token, if there is one.
func (l *lexer) last() token {
	if len(l.tokens) == 0 {
		return token{}
	}
	return l.tokens[len(l.tokens)-1]
}

// skip passes over n bytes.
func (l *lexer) skip(n int) {
	n = min(n, len(l.rest()))
	l.line += strings.Count(l.rest()[:n], "\n")
	l.at += n
}

// emit makes a token of the next n bytes.
func (l *lexer) emit(k kind, n int) {
	t := token{kind: k, line: l.line, spaced: l.spaced, breaks: l.breaks, text: l.rest()[:min(n, len(l.rest()))]}
	if t.breaks {
		indent := l.src[l.lineStart:l.at]
		t.column = len(indent) + 7*strings.Count(indent, "\t") - strings.Count(indent, "\f")
	}
	l.skip(n)
	t.end, l.spaced, l.breaks = l.line, false, false
	if strings.HasSuffix(t.text, "\n") { // It was never closed.
		t.end--
	}
	l.tokens = append(l.tokens, t)
}

var operators = []string{"=>", "->", "::", "==", "!=", "<=", "<<", "&&", "||", "++", "--", "..."}

func (l *lexer) next() {
	rest := l.rest()
	switch c := rest[0]; {
	case c == '\n':
		l.skip(1)
		l.skipHeredocs()
		l.lineStart, l.spaced, l.breaks = l.at, true, true
	case c <= ' ':
		l.at++
		l.spaced = true
	case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
		l.skip(strings.IndexByte(rest, '\n') + 1)
		l.spaced = true
	case l.special != nil && l.special(l):
	case isWordByte(c):
		l.emit(word, wordLength(rest))
	case l.span():
	default:
		for _, op := range operators {
			if strings.HasPrefix(rest, op) {
				l.emit(mark, len(op))
				return
			}
		}
		l.emit(mark, 1)
	}
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= utf8.RuneSelf
}

func wordLength(s string) (n int) {
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return n
}

// span takes the comment or string that begins here, if one does.
func (l *lexer) span() bool {
	for _, s := range l.spans {
		if strings.HasPrefix(l.rest(), s.open) {
			return l.take(s)
		}
	}
	return false
}

// take passes over a comment, or emits a string. A quote that its line does
// not close is taken for an apostrophe.
func (l *lexer) take(s span) bool {
	n := l.measure(s)
	switch {
	case n < 0:
		return false
	case s.comment:
		line := l.line
		if l.skip(n); l.line > line {
			l.lineStart, l.breaks = l.at, true
		}
		l.spaced = true
	default:
		l.emit(literal, n)
	}
	return true
}

// measure returns the length of the span that begins here, or -1.
func (l *lexer) measure(s span) int {
	rest, level := l.rest(), 1
	for i := len(s.open); i < len(rest); i++ {
		switch {
		case rest[i] == '\n' && s.close == "":
			return i
		case rest[i] == '\n' && !s.multiline:
			return -1
		case rest[i] == '\\' && !s.raw && !s.comment:
			if i++; strings.HasPrefix(rest[i:], "\r\n") {
				i++
			}
		case s.close != "" && strings.HasPrefix(rest[i:], s.close):
			if i += len(s.close) - 1; level == 1 {
				return i + 1
			}
			level--
		case s.nests && strings.HasPrefix(rest[i:], s.open):
			i, level = i+len(s.open)-1, level+1
		case s.expands && strings.HasPrefix(rest[i:], "${"):
			i += expansionLength(rest[i:]) - 1
		default:
			i += max(0, l.hole(s.holes, rest[i:])-1)
		}
	}
	return len(rest)
}

// hole returns the length of the code, such as ${a + "}"}, that begins s, if any does.
func (l *lexer) hole(openers []string, s string) int {
	for _, opener := range openers {
		if !strings.HasPrefix(s, opener) || l.depth == maxDepth {
			continue
		}
		bracket := opener[len(opener)-1:]
		inner := &lexer{grammar: l.grammar, src: s, at: len(opener), line: 1, depth: l.depth + 1, untried: l.untried}
		for level, cases := 1, 0; level > 0 && inner.at < len(s); {
			count := len(inner.tokens)
			if inner.next(); len(inner.tokens) == count {
				continue
			}
			switch text := inner.last().text; {
			case bracket == "(" && text == "case": // The shell's patterns end in a lone ).
				cases++
			case cases > 0:
				if text == "esac" {
					cases--
				}
			case text == bracket:
				level++
			case text == closers[bracket]:
				level--
			}
		}
		return inner.at
	}
	return 0
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func (l *lexer) skipHeredocs() {
	for _, end := range l.heredocs {
		for line := range strings.Lines(l.rest()) {
			if l.skip(len(line)); strings.Trim(line, "\t\r\n") == end {
				break
			}
		}
	}
	l.heredocs = nil
}
