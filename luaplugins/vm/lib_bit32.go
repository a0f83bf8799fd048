package vm

import (
	"math"
	"math/bits"

	lua "github.com/yuin/gopher-lua"
)

func bit32Functions() functions {
	and := func(a, b uint32) uint32 { return a & b }
	return functions{
		"band": func(L *lua.LState) int { return pushNumber(L, foldBits(L, math.MaxUint32, and)) },
		"bor": func(L *lua.LState) int {
			return pushNumber(L, foldBits(L, 0, func(a, b uint32) uint32 { return a | b }))
		},
		"btest": func(L *lua.LState) int { return push(L, lua.LBool(foldBits(L, math.MaxUint32, and) != 0)) },
		"bxor": func(L *lua.LState) int {
			return pushNumber(L, foldBits(L, 0, func(a, b uint32) uint32 { return a ^ b }))
		},

		"bnot":     func(L *lua.LState) int { return pushNumber(L, ^bitsArg(L, 1)) },
		"byteswap": func(L *lua.LState) int { return pushNumber(L, bits.ReverseBytes32(bitsArg(L, 1))) },
		"countlz":  func(L *lua.LState) int { return pushNumber(L, bits.LeadingZeros32(bitsArg(L, 1))) },
		"countrz":  func(L *lua.LState) int { return pushNumber(L, bits.TrailingZeros32(bitsArg(L, 1))) },

		"arshift": func(L *lua.LState) int { return pushNumber(L, uint32(shiftLeft(int32(bitsArg(L, 1)), -intArg(L, 2)))) },
		"lrotate": func(L *lua.LState) int { return pushNumber(L, bits.RotateLeft32(bitsArg(L, 1), intArg(L, 2))) },
		"lshift":  func(L *lua.LState) int { return pushNumber(L, shiftLeft(bitsArg(L, 1), intArg(L, 2))) },
		"rrotate": func(L *lua.LState) int { return pushNumber(L, bits.RotateLeft32(bitsArg(L, 1), -intArg(L, 2))) },
		"rshift":  func(L *lua.LState) int { return pushNumber(L, shiftLeft(bitsArg(L, 1), -intArg(L, 2))) },

		"extract": func(L *lua.LState) int {
			mask, shift := fieldArgs(L, 2)
			return pushNumber(L, bitsArg(L, 1)&mask>>shift)
		},
		"replace": func(L *lua.LState) int {
			mask, shift := fieldArgs(L, 3)
			return pushNumber(L, bitsArg(L, 1)&^mask|bitsArg(L, 2)<<shift&mask)
		},
	}
}

func bitsArg(L *lua.LState, n int) uint32 { return uint32(wrap(numberArg(L, n))) }

func foldBits(L *lua.LState, result uint32, op func(a, b uint32) uint32) uint32 {
	for i := range L.GetTop() {
		result = op(result, bitsArg(L, i+1))
	}
	return result
}

func shiftLeft[N int32 | uint32](n N, by int) N {
	if by < 0 {
		return n >> -by
	}
	return n << by
}

// fieldArgs reads the position and the width of a field of bits.
func fieldArgs(L *lua.LState, n int) (mask uint32, shift int) {
	shift, width := intArg(L, n), optional(L, n+1, intArg, 1)
	argCheck(L, shift >= 0, n, "field cannot be negative")
	argCheck(L, width > 0, n+1, "width must be positive")
	if shift+width > 32 {
		raise(L, "trying to access non-existent bits")
	}
	return math.MaxUint32 >> (32 - width) << shift, shift
}
