package vm

import (
	"encoding/binary"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// A buffer is the Value of the userdata that Lua sees as one.
type buffer []byte

// NewBuffer returns a Luau buffer that takes over b.
func NewBuffer(L *lua.LState, b []byte) lua.LValue {
	data := L.NewUserData()
	data.Value = buffer(b)
	return data
}

// BufferBytes returns the contents of a buffer, not a copy, if v is one.
func BufferBytes(v lua.LValue) ([]byte, bool) {
	data, ok := v.(*lua.LUserData)
	if !ok {
		return nil, false
	}
	b, ok := data.Value.(buffer)
	return b, ok
}

func bufferFunctions() functions {
	fns := functions{
		"copy":        bufferCopy,
		"create":      bufferCreate,
		"fill":        bufferFill,
		"fromstring":  bufferFromString,
		"len":         func(L *lua.LState) int { return pushNumber(L, len(bufferArg(L, 1))) },
		"readbits":    bufferReadBits,
		"readstring":  func(L *lua.LState) int { return pushBytes(L, spanArg(L, intArg(L, 3))) },
		"tostring":    func(L *lua.LState) int { return pushBytes(L, bufferArg(L, 1)) },
		"writebits":   bufferWriteBits,
		"writestring": bufferWriteString,
	}
	for name, s := range map[string]scalar{
		"i8": {signed, 1}, "i16": {signed, 2}, "i32": {signed, 4},
		"u8": {unsigned, 1}, "u16": {unsigned, 2}, "u32": {unsigned, 4},
		"f32": {floating, 4}, "f64": {floating, 8},
	} {
		fns["read"+name] = func(L *lua.LState) int { return pushNumber(L, s.decode(spanArg(L, s.size))) }
		fns["write"+name] = func(L *lua.LState) int {
			s.encode(spanArg(L, s.size), numberArg(L, 3))
			return 0
		}
	}
	return fns
}

// A scalar is a way to store a number, least significant byte first.
type scalar struct {
	kind scalarKind
	size int
}

type scalarKind uint8

const (
	signed scalarKind = iota + 1
	unsigned
	floating
)

func (s scalar) encode(to []byte, n float64) {
	bits := wrap(n)
	switch s {
	case scalar{floating, 4}:
		bits = uint64(math.Float32bits(float32(n)))
	case scalar{floating, 8}:
		bits = math.Float64bits(n)
	}
	for i := range to {
		to[i] = byte(bits >> (8 * i))
		if i >= 8 && n < 0 && s.kind == signed {
			to[i] = 0xff
		}
	}
}

func (s scalar) decode(from []byte) float64 {
	var padded [8]byte
	spare := 64 - 8*copy(padded[:], from)
	switch bits := binary.LittleEndian.Uint64(padded[:]); {
	case s.kind == signed:
		return float64(int64(bits<<spare) >> spare)
	case s.kind == unsigned:
		return float64(bits)
	case s.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	default:
		return math.Float64frombits(bits)
	}
}

// wrap truncates n, modulo 2^64. What a conversion does out of range depends on the processor.
func wrap(n float64) uint64 {
	switch {
	case math.Abs(n) < 1<<63:
		return uint64(int64(n))
	case math.IsInf(n, 0) || math.IsNaN(n):
		return 0
	case n < 0:
		return -uint64(math.Mod(-n, 1<<64))
	}
	return uint64(math.Mod(n, 1<<64))
}

func bufferArg(L *lua.LState, n int) []byte {
	b, ok := BufferBytes(L.Get(n))
	if !ok {
		typeError(L, n, "buffer")
	}
	return b
}

func checkBounds(L *lua.LState, offset, count, size int) {
	if offset < 0 || count < 0 || offset+count > size {
		raise(L, "buffer access out of bounds")
	}
}

// spanArg returns count bytes of the buffer in argument 1, from the offset in argument 2.
func spanArg(L *lua.LState, count int) []byte {
	b, offset := bufferArg(L, 1), intArg(L, 2)
	checkBounds(L, offset, count, len(b))
	return b[offset : offset+count]
}

func pushBytes(L *lua.LState, b []byte) int {
	reserve(L, len(b), 1)
	return pushString(L, string(b))
}

func bufferCreate(L *lua.LState) int {
	size := intArg(L, 1)
	argCheck(L, size >= 0, 1, "size")
	reserve(L, size, 1)
	return push(L, NewBuffer(L, make([]byte, size)))
}

func bufferFromString(L *lua.LState) int {
	s := stringArg(L, 1)
	reserve(L, len(s), 1)
	return push(L, NewBuffer(L, []byte(s)))
}

func bufferWriteString(L *lua.LState) int {
	s := stringArg(L, 3)
	count := optional(L, 4, intArg, len(s))
	argCheck(L, count <= len(s), 4, "string length overflow")
	copy(spanArg(L, count), s)
	return 0
}

func bufferCopy(L *lua.LState) int {
	source, offset := bufferArg(L, 3), optional(L, 4, intArg, 0)
	count := optional(L, 5, intArg, len(source)-offset)
	checkBounds(L, offset, count, len(source))
	copy(spanArg(L, count), source[offset:])
	return 0
}

func bufferFill(L *lua.LState) int {
	value := byte(bitsArg(L, 3))
	span := spanArg(L, optional(L, 4, intArg, len(bufferArg(L, 1))-intArg(L, 2)))
	for i := range span {
		span[i] = value
	}
	return 0
}

func bitSpanArgs(L *lua.LState) (b []byte, offset, count int) {
	b, offset, count = bufferArg(L, 1), intArg(L, 2), intArg(L, 3)
	argCheck(L, 0 <= count && count <= 32, 3, "bit count is out of range of [0; 32]")
	checkBounds(L, offset, count, 8*len(b))
	return b, offset, count
}

func bufferReadBits(L *lua.LState) int {
	b, offset, count := bitSpanArgs(L)
	var value uint32
	for i := range count {
		at := offset + i
		value |= uint32(b[at/8]>>(at%8)&1) << i
	}
	return pushNumber(L, value)
}

func bufferWriteBits(L *lua.LState) int {
	b, offset, count := bitSpanArgs(L)
	value := bitsArg(L, 4)
	for i := range count {
		at := offset + i
		b[at/8] = b[at/8]&^(1<<(at%8)) | byte(value>>i&1)<<(at%8)
	}
	return 0
}
