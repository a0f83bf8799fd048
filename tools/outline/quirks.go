package outline

import (
	"slices"
	"strings"

	"maki/internal/text"
)

// This file is the tokens that a table of spans cannot describe. Each function
// reports whether it took anything.

// lexC takes directives, raw strings and numbers such as 1'000.
func lexC(l *lexer) bool {
	rest := l.rest()
	switch n := wordLength(rest); {
	case rest[0] == '#' && l.breaks && l.depth == 0:
		inner := &lexer{grammar: l.grammar, src: rest, at: 1, depth: 1}
		end := 1
		for inner.at < len(rest) && rest[inner.at] != '\n' {
			if inner.next(); !inner.spaced {
				end = inner.at
			}
		}
		l.emit(directive, end)
	case n > 0 && rest[n-1] == 'R' && n <= len("u8R") && strings.HasPrefix(rest[n:], `"`):
		delimiter, _, ok := strings.Cut(text.Head(rest[n+1:], 17), "(")
		return ok && l.take(span{open: rest[:n+1], close: ")" + delimiter + `"`, multiline: true, raw: true})
	case '0' <= rest[0] && rest[0] <= '9':
		for strings.HasPrefix(rest[n:], "'") && wordLength(rest[n+1:]) > 0 {
			n += 1 + wordLength(rest[n+1:])
		}
		l.emit(word, n)
	default:
		return false
	}
	return true
}

// lexRust takes lifetimes, raw strings and raw names.
func lexRust(l *lexer) bool {
	rest := l.rest()
	if n := 1 + wordLength(rest[1:]); rest[0] == '\'' && n > 1 && !strings.HasPrefix(rest[n:], "'") {
		l.emit(word, n)
		return true
	}
	n := wordLength(rest)
	if prefix := rest[:n]; prefix != "r" && prefix != "br" && prefix != "cr" {
		return false
	}
	hashes := run(rest[n:], '#')
	if n += hashes; strings.HasPrefix(rest[n:], `"`) {
		return l.take(span{open: rest[:n+1], close: `"` + strings.Repeat("#", hashes), multiline: true, raw: true})
	}
	l.emit(word, n+wordLength(rest[n:]))
	return true
}

// lexLua takes long strings and comments, such as [==[ … ]==].
func lexLua(l *lexer) bool {
	rest, comment := strings.CutPrefix(l.rest(), "--")
	if !strings.HasPrefix(rest, "[") {
		return false
	}
	level := rest[1 : 1+run(rest[1:], '=')]
	return strings.HasPrefix(rest[1+len(level):], "[") &&
		l.take(span{open: l.rest()[:len(l.rest())-len(rest)+len(level)+2], close: "]" + level + "]", comment: comment, multiline: true, raw: true})
}

// beforeValue are the words that a value may follow, where other words are followed by an operator.
var beforeValue = strings.Fields("return typeof case in of do else void delete throw new await yield instanceof default from import export as extends")

// lexScript takes JavaScript's regular expressions, private names and JSX.
func lexScript(l *lexer) bool {
	rest, last := l.rest(), l.last()
	afterValue := func() bool {
		return last.kind == literal || last.kind == word && !slices.Contains(beforeValue, last.text) ||
			slices.Contains([]string{")", "]", "}", "<", "++", "--"}, last.text)
	}
	switch c := rest[0]; {
	case c == '#' && l.at == 0 && strings.HasPrefix(rest, "#!"):
		return l.take(span{open: "#!", comment: true})
	case c == '#':
		l.emit(word, 1+wordLength(rest[1:]))
	case c == '<' && len(rest) <= l.untried && !afterValue():
		return l.element()
	case c != '/' || strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*") || afterValue() && (last.text != ")" || !l.closesCondition()):
		return false
	case l.line == l.unclosed: // Looking again from each slash would take quadratic time.
		return false
	default:
		n := regexpLength(rest)
		if n == 0 {
			l.unclosed = l.line
			return false
		}
		l.emit(literal, n)
	}
	return true
}

// maxRereads bounds the levels of code within JSX at which an element that is not closed is read again, as code.
const maxRereads = 2

// element takes a JSX element whole, since its text would pass for strings, comments and brackets.
func (l *lexer) element() bool {
	rest, i := l.rest(), 0
	for elements, angles, step := 0, 0, 0; i < len(rest) && rest[i] != '}' && (rest[i] != '>' || angles > 0); i++ {
		switch c := rest[i]; {
		case c == '{':
			i += max(0, l.hole([]string{"{"}, rest[i:])-1)
		case c == '<':
			if angles++; angles == 1 { // The others are of type arguments.
				step = 1
			}
		case angles == 0:
		case c == '/' && rest[i-1] == '<':
			step = -1
		case strings.HasPrefix(rest[i:], "/>"):
			step = 0
		case c == '>':
			if angles--; angles > 0 {
				continue
			}
			if elements += step; elements <= 0 {
				l.emit(literal, i+1)
				return true
			}
		default:
			i += opaqueLength(rest[i:]) - 1
		}
	}
	if l.depth >= maxRereads { // Only the end of this code is wanted, and its braces are paired so far.
		l.emit(literal, i)
		return true
	}
	l.untried = len(rest) - i // It began a cast, or type parameters.
	return false
}

// opaqueLength returns the length of the string or comment that begins s within a JSX tag, or else 1.
func opaqueLength(s string) int {
	for _, ends := range [][2]string{{`"`, `"`}, {"'", "'"}, {"//", "\n"}, {"/*", "*/"}} {
		if rest, ok := strings.CutPrefix(s, ends[0]); ok {
			_, after, _ := strings.Cut(rest, ends[1])
			return len(s) - len(after)
		}
	}
	return 1
}

// closesCondition reports whether the latest token ends a short "if (…)" or "while (…)".
func (l *lexer) closesCondition() bool {
	for i, level := len(l.tokens)-1, 0; i > max(0, len(l.tokens)-50); i-- {
		switch l.tokens[i].text {
		case ")":
			level++
		case "(":
			if level--; level == 0 {
				return l.tokens[i-1].text == "if" || l.tokens[i-1].text == "while"
			}
		}
	}
	return false
}

func regexpLength(s string) int {
	for i, inClass := 1, false; i < len(s) && s[i] != '\n'; i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case c == '[', c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return i + 1
		}
	}
	return 0
}

// lexShell takes words, which run up to a space, a quote or an operator, and notes here-documents.
func lexShell(l *lexer) bool {
	rest := l.rest()
	switch {
	case rest[0] == '#' && (l.spaced || l.breaks || l.last().kind == mark && l.last().text != ")"):
		return l.take(span{open: "#", comment: true})
	case strings.HasPrefix(rest, "<<<"):
		l.emit(mark, 3)
	case strings.HasPrefix(rest, "<<"):
		end := strings.TrimLeft(strings.TrimPrefix(rest[2:], "-"), " \t")
		end = strings.Trim(end[:strings.IndexAny(text.Head(end, 200)+"\n", " \t\r\n;&|<>)")], `'"\`)
		if end != "" && strings.Trim(end, "0123456789$") == end { // Else it shifts bits.
			l.heredocs = append(l.heredocs, end)
		}
		l.emit(mark, 2)
	case strings.HasPrefix(rest, "$(("), strings.HasPrefix(rest, "(("):
		return l.take(span{open: rest[:strings.IndexByte(rest, '(')+2], close: "))"})
	case strings.HasPrefix(rest, "$("):
		l.emit(literal, max(1, l.hole([]string{"$("}, rest)))
	case strings.HasPrefix(rest, "$'"):
		return l.span()
	default:
		n := shellWordLength(rest)
		if n == 0 {
			return false
		}
		l.emit(word, n)
	}
	return true
}

func shellWordLength(s string) (n int) {
	for ; n < len(s) && s[n] > ' ' && strings.IndexByte("'\"`;&|()<>=", s[n]) < 0; n++ {
		switch rest := s[n:]; {
		case s[n] == '\\':
			n++
		case strings.HasPrefix(rest, "$("), strings.HasPrefix(rest, "$'"):
			return n
		case strings.HasPrefix(rest, "${"):
			n += expansionLength(rest) - 1
		}
	}
	return n
}

// expansionLength returns the length of the ${…} that begins s, or 1 if it does not end soon, on its line.
func expansionLength(s string) int {
	s, _, _ = strings.Cut(text.Head(s, 200), "\n")
	for i, level := 0, 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case c == '"', c == '\'':
			i += 1 + strings.IndexByte(s[i+1:], c)
		case strings.HasPrefix(s[i:], "${"):
			level++
		case c == '}':
			if level--; level == 0 {
				return i + 1
			}
		}
	}
	return 1
}
