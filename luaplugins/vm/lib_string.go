package vm

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func stringFunctions() functions {
	return functions{
		"byte":     stringByte,
		"char":     stringChar,
		"find":     stringFind,
		"format":   stringFormat,
		"gmatch":   stringGmatch,
		"gsub":     stringGsub,
		"len":      func(l *lua.LState) int { return pushNumber(l, len(stringArg(l, 1))) },
		"lower":    editBytes(swapCase('A', 'Z')),
		"match":    stringMatch,
		"pack":     stringPack,
		"packsize": stringPackSize,
		"rep":      stringRep,
		"reverse":  editBytes(slices.Reverse),
		"split":    stringSplit,
		"sub":      stringSub,
		"unpack":   stringUnpack,
		"upper":    editBytes(swapCase('a', 'z')),
	}
}

func positionArg(l *lua.LState, n int, s string, otherwise int) int {
	return absolute(optional(l, n, intArg, otherwise), s)
}

// absolute resolves a position that counts back from -1. The result may lie outside s.
func absolute(position int, s string) int {
	if position < 0 {
		return max(0, position+len(s)+1)
	}
	return position
}

// between returns as much of s as lies from one position to another.
func between(s string, first, last int) string {
	last = min(last, len(s))
	return s[min(max(first-1, 0), last):last]
}

func stringSub(l *lua.LState) int {
	s := stringArg(l, 1)
	return pushString(l, between(s, absolute(intArg(l, 2), s), positionArg(l, 3, s, -1)))
}

func stringByte(l *lua.LState) int {
	s := stringArg(l, 1)
	first := positionArg(l, 2, s, 1)
	part := between(s, first, positionArg(l, 3, s, first))
	for i := range len(part) {
		pushNumber(l, int(part[i]))
	}
	return len(part)
}

func stringChar(l *lua.LState) int {
	text := make([]byte, l.GetTop())
	for i := range text {
		code := intArg(l, i+1)
		argCheck(l, 0 <= code && code <= 0xff, i+1, "invalid value")
		text[i] = byte(code)
	}
	return pushBytes(l, text)
}

func editBytes(edit func([]byte)) lua.LGFunction {
	return func(l *lua.LState) int {
		text := []byte(stringArg(l, 1))
		edit(text)
		return pushBytes(l, text)
	}
}

func swapCase(first, last byte) func([]byte) {
	return func(text []byte) {
		for i, c := range text {
			if first <= c && c <= last {
				text[i] ^= 'a' ^ 'A'
			}
		}
	}
}

func stringRep(l *lua.LState) int {
	s, count := stringArg(l, 1), max(0, intArg(l, 2))
	reserve(l, count, len(s))
	return pushString(l, strings.Repeat(s, count))
}

func stringSplit(l *lua.LState) int {
	s, separator := stringArg(l, 1), optional(l, 2, stringArg, ",")
	parts := l.CreateTable(4, 0)
	if separator == "" {
		for i := range len(s) { // Go would split it into characters.
			heed(l)
			parts.RawSetInt(i+1, lua.LString(s[i:i+1]))
		}
		return push(l, parts)
	}
	count := 0
	for part := range strings.SplitSeq(s, separator) {
		heed(l)
		count++
		parts.RawSetInt(count, lua.LString(part))
	}
	return push(l, parts)
}
