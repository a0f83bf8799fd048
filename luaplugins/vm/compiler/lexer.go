package compiler

import (
	"strconv"
	"strings"

	"maki/luaplugins/vm/number"
)

// A kind is the text of a keyword or a symbol, or one of these.
type kind = string

const (
	nameToken   kind = "<name>"
	numberToken kind = "<number>"
	stringToken kind = "<string>"
	endOfFile   kind = "<eof>"
)

type token struct {
	kind   kind
	text   string // As written, but for a string its value.
	number float64
	line   int
}

type lexer struct {
	rest string
	line int
}

func newLexer(source string) lexer {
	l := lexer{rest: strings.TrimPrefix(source, "\ufeff"), line: 1}
	if strings.HasPrefix(l.rest, "#") {
		l.skipLine()
	}
	return l
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isNameByte(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || isDigit(c) }

// at returns the byte i places ahead, or 0.
func (l *lexer) at(i int) byte {
	if i < len(l.rest) {
		return l.rest[i]
	}
	return 0
}

func (l *lexer) take(n int) (text string) {
	text, l.rest = l.rest[:n], l.rest[n:]
	return text
}

func (l *lexer) skipLine() {
	end := strings.IndexAny(l.rest, "\r\n")
	if end < 0 {
		end = len(l.rest)
	}
	l.take(end)
}

func (l *lexer) skipSpace() {
	for c := l.at(0); c == ' ' || '\t' <= c && c <= '\r'; c = l.at(0) {
		if l.take(1); c == '\n' {
			l.line++
		}
	}
}

func (l *lexer) scan() token {
	for l.skipSpace(); strings.HasPrefix(l.rest, "--"); l.skipSpace() {
		l.take(2)
		if _, ok := l.longBracket("comment"); !ok {
			l.skipLine()
		}
	}
	t := token{line: l.line}
	switch c := l.at(0); {
	case l.rest == "":
		t.kind, t.text = endOfFile, endOfFile
	case isDigit(c) || c == '.' && isDigit(l.at(1)):
		t.kind = numberToken
		t.text, t.number = l.number()
	case isNameByte(c):
		t.kind, t.text = l.word()
	case c == '"' || c == '\'':
		t.kind, t.text = stringToken, l.quoted()
	default:
		if text, ok := l.longBracket("string"); ok {
			t.kind, t.text = stringToken, text
		} else {
			t.text = l.symbol()
			t.kind = t.text
		}
	}
	return t
}

func (l *lexer) word() (kind, string) {
	n := 1
	for isNameByte(l.at(n)) {
		n++
	}
	switch word := l.take(n); word {
	case "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in",
		"local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while":
		return word, word
	default:
		return nameToken, word
	}
}

func (l *lexer) symbol() string {
	for n := min(3, len(l.rest)); n > 0; n-- {
		switch symbol := l.rest[:n]; symbol {
		case "...", "..", "==", "~=", "<=", ">=", "+", "-", "*", "/", "%", "^", "#", "<", ">", "=",
			"(", ")", "{", "}", "[", "]", ";", ":", ",", ".":
			return l.take(n)
		case "+=", "-=", "*=", "/=", "%=", "^=", "..=", "//=":
			refuse(l.line, "compound assignment '"+symbol+"'", "write the variable on both sides of '='")
		case "//":
			refuse(l.line, "floor division '//'", "use math.floor(a / b)")
		case "::":
			refuse(l.line, "type assertion '::'", "remove it")
		case "`":
			refuse(l.line, "backtick string", "use '..' or string.format")
		case "@":
			refuse(l.line, "attribute '@'", "remove it")
		case "!=":
			fail(l.line, "unexpected '!='; did you mean '~='?")
		}
	}
	fail(l.line, "unexpected character %.1q", l.rest)
	return ""
}

func (l *lexer) number() (string, float64) {
	hex := l.at(1)|0x20 == 'x'
	n := 1
	for c := l.at(n); isNameByte(c) || c == '.' || (c == '+' || c == '-') && l.at(n-1)|0x20 == 'e' && !hex; c = l.at(n) {
		n++
	}
	text := l.take(n)
	value, ok := number.Parse(text)
	switch {
	case ok:
	case strings.Contains(text, "_"):
		refuse(l.line, "digit separator in '"+text+"'", "remove the '_'")
	case strings.HasPrefix(strings.ToLower(text), "0b"):
		refuse(l.line, "binary number '"+text+"'", "write it in hexadecimal")
	default:
		fail(l.line, "malformed number near '%s'", text)
	}
	return text, value
}

// longBracket reads [[text]] or [==[text]==], if one comes next.
func (l *lexer) longBracket(what string) (text string, ok bool) {
	if l.at(0) != '[' {
		return "", false
	}
	n := 1
	for l.at(n) == '=' {
		n++
	}
	if l.at(n) != '[' {
		return "", false
	}
	closer := "]" + l.take(n + 1)[1:n] + "]"
	if text, l.rest, ok = strings.Cut(l.rest, closer); !ok {
		fail(l.line, "unfinished long %s", what)
	}
	l.line += strings.Count(text, "\n")
	return strings.TrimPrefix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), true
}

func (l *lexer) quoted() string {
	quote := l.take(1)[0]
	var before []byte // What precedes the last escape.
	for n := 0; ; n++ {
		switch c := l.at(n); {
		case n >= len(l.rest) || c == '\n' || c == '\r':
			fail(l.line, "unfinished string")
		case c == quote:
			return string(before) + l.take(n + 1)[:n]
		case c == '\\' && n+1 < len(l.rest):
			before = append(before, l.take(n + 1)[:n]...)
			before, n = l.escape(before), -1
		}
	}
}

// escape reads what follows a backslash, and appends its value.
func (l *lexer) escape(to []byte) []byte {
	if isDigit(l.at(0)) {
		n := 1
		for n < 3 && isDigit(l.at(n)) {
			n++
		}
		return append(to, byte(l.code(l.take(n), 10, 0xff)))
	}
	c := l.take(1)[0]
	switch c {
	case 'x':
		if len(l.rest) < 2 {
			fail(l.line, "unfinished string")
		}
		return append(to, byte(l.code(l.take(2), 16, 0xff)))
	case 'u':
		end := strings.IndexByte(l.rest, '}')
		if l.at(0) != '{' || end < 0 {
			fail(l.line, "malformed escape sequence")
		}
		return AppendUTF8(to, rune(l.code(l.take(end + 1)[1:end], 16, 0x10ffff)))
	case 'z':
		l.skipSpace()
		return to
	case '\r', '\n':
		if c == '\r' {
			l.rest = strings.TrimPrefix(l.rest, "\n")
		}
		l.line++
		return append(to, '\n')
	}
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		c = "\a\b\f\n\r\t\v"[i]
	}
	return append(to, c)
}

func (l *lexer) code(digits string, base int, limit uint64) uint64 {
	code, err := strconv.ParseUint(digits, base, 32)
	if err != nil || code > limit {
		fail(l.line, "malformed escape sequence")
	}
	return code
}

// AppendUTF8 encodes a code point. Unlike Go, and like Luau, it encodes surrogates.
func AppendUTF8(to []byte, r rune) []byte {
	if 0xd800 <= r && r <= 0xdfff {
		return append(to, 0xed, 0x80|byte(r>>6&0x3f), 0x80|byte(r&0x3f))
	}
	return append(to, string(r)...)
}
