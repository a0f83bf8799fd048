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
		"len":      func(L *lua.LState) int { return pushNumber(L, len(stringArg(L, 1))) },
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

func positionArg(L *lua.LState, n int, s string, otherwise int) int {
	return absolute(optional(L, n, intArg, otherwise), s)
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

func stringSub(L *lua.LState) int {
	s := stringArg(L, 1)
	return pushString(L, between(s, absolute(intArg(L, 2), s), positionArg(L, 3, s, -1)))
}

func stringByte(L *lua.LState) int {
	s := stringArg(L, 1)
	first := positionArg(L, 2, s, 1)
	part := between(s, first, positionArg(L, 3, s, first))
	for i := range len(part) {
		pushNumber(L, int(part[i]))
	}
	return len(part)
}

func stringChar(L *lua.LState) int {
	text := make([]byte, L.GetTop())
	for i := range text {
		code := intArg(L, i+1)
		argCheck(L, 0 <= code && code <= 0xff, i+1, "invalid value")
		text[i] = byte(code)
	}
	return pushBytes(L, text)
}

func editBytes(edit func([]byte)) lua.LGFunction {
	return func(L *lua.LState) int {
		text := []byte(stringArg(L, 1))
		edit(text)
		return pushBytes(L, text)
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

func stringRep(L *lua.LState) int {
	s, count := stringArg(L, 1), max(0, intArg(L, 2))
	reserve(L, count, len(s))
	return pushString(L, strings.Repeat(s, count))
}

func stringSplit(L *lua.LState) int {
	s, separator := stringArg(L, 1), optional(L, 2, stringArg, ",")
	parts := L.CreateTable(4, 0)
	if separator == "" {
		for i := range len(s) { // Go would split it into characters.
			heed(L)
			parts.RawSetInt(i+1, lua.LString(s[i:i+1]))
		}
		return push(L, parts)
	}
	count := 0
	for part := range strings.SplitSeq(s, separator) {
		heed(L)
		count++
		parts.RawSetInt(count, lua.LString(part))
	}
	return push(L, parts)
}
