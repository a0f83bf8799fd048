package vm

import (
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/vm/compiler"
)

const utf8CharPattern = "[\x00-\x7f\xc2-\xf4][\x80-\xbf]*"

func utf8Functions() functions {
	return functions{
		"char":      utf8Char,
		"codepoint": utf8Codepoint,
		"codes": func(l *lua.LState) int {
			return push(l, named(l, "codes", nextCode), lua.LString(stringArg(l, 1)), lua.LNumber(0))
		},
		"len":    utf8Len,
		"offset": utf8Offset,
	}
}

// decode returns the character that s begins with. Its size is 0 if it is invalid.
func decode(s string) (r rune, size int) {
	if r, size = utf8.DecodeRuneInString(s); r == utf8.RuneError && size == 1 {
		return 0, 0
	}
	return r, size
}

func mustDecode(l *lua.LState, s string) (r rune, size int) {
	if r, size = decode(s); size == 0 {
		raise(l, "invalid UTF-8 code")
	}
	return r, size
}

// continues reports whether the byte at an offset is inside a character.
func continues(s string, at int) bool { return at < len(s) && !utf8.RuneStart(s[at]) }

func utf8Char(l *lua.LState) int {
	var text []byte
	for i := 1; i <= l.GetTop(); i++ {
		code := intArg(l, i)
		argCheck(l, 0 <= code && code <= utf8.MaxRune, i, "value out of range")
		text = compiler.AppendUTF8(text, rune(code))
	}
	return pushBytes(l, text)
}

func utf8Codepoint(l *lua.LState) (count int) {
	s := stringArg(l, 1)
	first := positionArg(l, 2, s, 1)
	last := positionArg(l, 3, s, first)
	argCheck(l, first >= 1, 2, "out of range")
	argCheck(l, last <= len(s), 3, "out of range")
	for at := first - 1; at < last; {
		r, size := mustDecode(l, s[at:])
		count += pushNumber(l, int(r))
		at += size
	}
	return count
}

func nextCode(l *lua.LState) int {
	s, at := stringArg(l, 1), max(0, intArg(l, 2))
	for at > 0 && continues(s, at) {
		at++
	}
	if at >= len(s) {
		return 0
	}
	r, size := mustDecode(l, s[at:])
	if continues(s, at+size) {
		raise(l, "invalid UTF-8 code")
	}
	return pushNumber(l, at+1) + pushNumber(l, int(r))
}

func utf8Len(l *lua.LState) int {
	s := stringArg(l, 1)
	first, last := positionArg(l, 2, s, 1), positionArg(l, 3, s, -1)
	argCheck(l, 1 <= first && first <= len(s)+1, 2, "initial position out of string")
	argCheck(l, last <= len(s), 3, "final position out of string")
	count := 0
	for at := first - 1; at < last; count++ {
		_, size := decode(s[at:])
		if size == 0 {
			return push(l, lua.LNil, lua.LNumber(at+1))
		}
		at += size
	}
	return pushNumber(l, count)
}

func utf8Offset(l *lua.LState) int {
	s, n, start := stringArg(l, 1), intArg(l, 2), 1
	if n < 0 {
		start = len(s) + 1
	}
	at := positionArg(l, 3, s, start) - 1
	argCheck(l, 0 <= at && at <= len(s), 3, "position out of range")
	if n != 0 && continues(s, at) {
		raise(l, "initial position is a continuation byte")
	}
	step, moves := 1, n-1
	if n <= 0 {
		step, moves = -1, -n
	}
	for {
		for at > 0 && continues(s, at) {
			at += step
		}
		if moves == 0 {
			return pushNumber(l, at+1)
		}
		if at, moves = at+step, moves-1; at < 0 || at > len(s) {
			return push(l, lua.LNil)
		}
	}
}
