package vm

import (
	"math"
	"math/bits"

	lua "github.com/yuin/gopher-lua"
)

func bit32Functions() functions {
	and := func(a, b uint32) uint32 { return a & b }
	return functions{
		"band": func(l *lua.LState) int { return pushNumber(l, foldBits(l, math.MaxUint32, and)) },
		"bor": func(l *lua.LState) int {
			return pushNumber(l, foldBits(l, 0, func(a, b uint32) uint32 { return a | b }))
		},
		"btest": func(l *lua.LState) int { return push(l, lua.LBool(foldBits(l, math.MaxUint32, and) != 0)) },
		"bxor": func(l *lua.LState) int {
			return pushNumber(l, foldBits(l, 0, func(a, b uint32) uint32 { return a ^ b }))
		},

		"bnot":     func(l *lua.LState) int { return pushNumber(l, ^bitsArg(l, 1)) },
		"byteswap": func(l *lua.LState) int { return pushNumber(l, bits.ReverseBytes32(bitsArg(l, 1))) },
		"countlz":  func(l *lua.LState) int { return pushNumber(l, bits.LeadingZeros32(bitsArg(l, 1))) },
		"countrz":  func(l *lua.LState) int { return pushNumber(l, bits.TrailingZeros32(bitsArg(l, 1))) },

		"arshift": func(l *lua.LState) int { return pushNumber(l, uint32(shiftLeft(int32(bitsArg(l, 1)), -intArg(l, 2)))) },
		"lrotate": func(l *lua.LState) int { return pushNumber(l, bits.RotateLeft32(bitsArg(l, 1), intArg(l, 2))) },
		"lshift":  func(l *lua.LState) int { return pushNumber(l, shiftLeft(bitsArg(l, 1), intArg(l, 2))) },
		"rrotate": func(l *lua.LState) int { return pushNumber(l, bits.RotateLeft32(bitsArg(l, 1), -intArg(l, 2))) },
		"rshift":  func(l *lua.LState) int { return pushNumber(l, shiftLeft(bitsArg(l, 1), -intArg(l, 2))) },

		"extract": func(l *lua.LState) int {
			mask, shift := fieldArgs(l, 2)
			return pushNumber(l, bitsArg(l, 1)&mask>>shift)
		},
		"replace": func(l *lua.LState) int {
			mask, shift := fieldArgs(l, 3)
			return pushNumber(l, bitsArg(l, 1)&^mask|bitsArg(l, 2)<<shift&mask)
		},
	}
}

func bitsArg(l *lua.LState, n int) uint32 { return uint32(wrap(numberArg(l, n))) }

func foldBits(l *lua.LState, result uint32, op func(a, b uint32) uint32) uint32 {
	for i := range l.GetTop() {
		result = op(result, bitsArg(l, i+1))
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
func fieldArgs(l *lua.LState, n int) (mask uint32, shift int) {
	shift, width := intArg(l, n), optional(l, n+1, intArg, 1)
	argCheck(l, shift >= 0, n, "field cannot be negative")
	argCheck(l, width > 0, n+1, "width must be positive")
	if shift+width > 32 {
		raise(l, "trying to access non-existent bits")
	}
	return math.MaxUint32 >> (32 - width) << shift, shift
}
