package outline

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file says where each language's statements begin and end.

func oneOf(t token, words string) bool {
	return t.kind != literal && strings.Contains(words, " "+t.text+" ")
}

// endsAtBlock ends a statement after a block, unless more of it plainly follows.
func endsAtBlock(_ *statement, last, next token) bool {
	return last.text == "}" && !oneOf(next, " , . = { ? | & else catch finally ") && (next.breaks || next.kind != mark)
}

func endsAtLine(_ *statement, _, next token) bool { return next.breaks }

// endsInShell leaves a function's body with its name, even from the next line.
func endsInShell(_ *statement, last, next token) bool {
	return next.breaks && next.text != "{" && (next.text != "(" || last.text != ")") || oneOf(last, " then else do && || ")
}

func endsInLua(s *statement, last, next token) bool {
	const operators = " = , . : + - * / % ^ == and or "
	if next.text == "do" {
		return !bytes.HasPrefix(s.shape, []byte("for ")) && !bytes.HasPrefix(s.shape, []byte("while "))
	}
	return (next.breaks || last.text == "}" && next.kind == word) && !oneOf(last, operators+"local function not ") && !oneOf(next, operators+"( then ")
}

// endsInScript follows JavaScript, where a line ends a statement unless either side needs the other.
func endsInScript(s *statement, last, next token) bool {
	const operators = " = => , . ? : + - / % < & | && || == != extends implements instanceof "
	const keywords = " export default const let var function class new async static keyof typeof "
	switch {
	case last.text == "}" && oneOf(next, " as satisfies from "):
		return false
	case last.text == "}" && !next.breaks:
		return endsAtBlock(s, last, next) || next.text == "*" && !bytes.Contains(s.shape, []byte(" = "))
	case !next.breaks, oneOf(last, operators+"* "), oneOf(next, operators+"> else "):
		return false
	case oneOf(last, keywords): // Unless it is none here.
		return s.endsWith("."+last.text+" ") || s.endsWith(" as const ")
	case next.text == "{":
		return s.endsWith("() {} ") || s.endsWith("else {} ")
	case last.text == "}" && oneOf(next, " catch finally "): // A method may have such a name.
		return s.endsWith("() {} ") && !bytes.HasPrefix(s.shape, []byte("try "))
	}
	return true
}

func (s *statement) endsWith(shape string) bool { return bytes.HasSuffix(s.shape, []byte(shape)) }

var aggregate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(shorthands.Replace(`(?:^| )(?:struct|union|enum|class) (?:MACRO \(\) |NAME )*(?:: .*)?\{\} $`))
})

// endsInC also cuts off labels such as "public:", and macros that stand alone with no semicolon.
func endsInC(s *statement, last, next token) bool {
	switch {
	case last.text == "}":
		return (endsAtBlock(s, last, next) || next.text == "~") && (len(s.pieces) > 50 || !aggregate().Match(s.shape))
	case last.text == ":":
		return slices.ContainsFunc([]string{"public", "protected", "private", "signals", "Q_SIGNALS"}, func(label string) bool {
			return len(s.pieces) <= 3 && bytes.HasPrefix(s.shape, []byte(label+" "))
		})
	case !next.breaks || next.kind != word && next.text != "~" || len(s.pieces) == 0 || len(s.pieces) > 2:
		return false
	}
	macro := strings.TrimSuffix(string(s.shape), " () ")
	return macro == strings.ToUpper(macro) && (next.line > last.end+1 || last.text == ")" && next.text == strings.ToUpper(next.text) ||
		oneOf(next, " ~ namespace template class struct enum typedef extern using public protected private "))
}

// reshapeC drops attributes and template heads, and finds the name in (*name)(…) and (name)(…).
func reshapeC(tokens []token) (shape string, n int) {
	is := func(i int, words string) bool { return i < len(tokens) && oneOf(tokens[i], words) }
	macro := func(i int) bool { return tokens[i].kind == word && tokens[i].text == strings.ToUpper(tokens[i].text) }
	switch called := tokens[0].kind == word && is(1, " ( "); {
	case is(0, " template __extension__ "), is(0, " [ ") && is(1, " [ "):
		return "", 1
	case called && (is(2, " ( ") && tokens[0].text[0] == '_' || is(0, " __declspec alignas _Alignas noexcept throw requires explicit asm __asm __asm__ ")):
		return "", 2
	case called && is(0, " decltype typeof __typeof __typeof__ "):
		return "auto", 2
	case called && macro(0) && is(2, " ( "): // name OF((int a))
		return "()", 2
	case called && macro(0) && is(3, " ) ") && is(4, " ( ") && tokens[2].kind == word: // PREFIX(name)(int a)
		return tokens[0].text + "::" + tokens[2].text, 2
	case is(0, " ( ") && is(1, " * ") && is(2, " ( ") && is(4, " ( ") && tokens[3].kind == word: // (*(name(int a)))(int b)
		return tokens[3].text, 1
	case is(0, " ( "):
		for i := 1; i < min(len(tokens), 8) && (tokens[i].kind == word || is(i, " * & ^ :: ")); i++ {
			pointer := slices.ContainsFunc(tokens[:i], func(t token) bool { return t.text == "*" })
			if tokens[i].kind == word && (is(i+1, " ) ") && is(i+2, " ( [ ") && (pointer || i == 1 || macro(1)) || is(1, " * ") && is(i+1, " ( [ ")) {
				return tokens[i].text, 1
			}
		}
	}
	return "", 0
}

// atName is a decorator or annotation: @a.b, with any arguments.
func atName(tokens []token) (n int) {
	if len(tokens) < 2 || tokens[0].text != "@" || tokens[1].text == "interface" {
		return 0
	}
	for n = 2; n+1 < len(tokens) && tokens[n].text == "."; {
		n += 2
	}
	if n < len(tokens) && tokens[n].text == "(" {
		n++
	}
	return n
}

// reshapeJava drops the annotations among a declaration's modifiers.
func reshapeJava(tokens []token) (string, int) { return "", atName(tokens) }

// attribute is Rust's #[…].
func attribute(tokens []token) int {
	if len(tokens) > 1 && tokens[0].text == "#" && tokens[1].text == "[" {
		return 2
	}
	return 0
}

// endsInRust also cuts off #![…], which belongs to no item.
func endsInRust(s *statement, last, next token) bool {
	return string(s.shape) == "# ! [] " || last.text == "}" && (next.text == "#" || endsAtBlock(s, last, next))
}
