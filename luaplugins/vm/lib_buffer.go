package vm

import (
	"encoding/binary"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// A buffer is the Value of the userdata that Lua sees as one.
type buffer []byte

// NewBuffer returns a Luau buffer that takes over b.
func NewBuffer(l *lua.LState, b []byte) lua.LValue {
	data := l.NewUserData()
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
		"len":         func(l *lua.LState) int { return pushNumber(l, len(bufferArg(l, 1))) },
		"readbits":    bufferReadBits,
		"readstring":  func(l *lua.LState) int { return pushBytes(l, spanArg(l, intArg(l, 3))) },
		"tostring":    func(l *lua.LState) int { return pushBytes(l, bufferArg(l, 1)) },
		"writebits":   bufferWriteBits,
		"writestring": bufferWriteString,
	}
	for name, s := range map[string]scalar{
		"i8": {signed, 1}, "i16": {signed, 2}, "i32": {signed, 4},
		"u8": {unsigned, 1}, "u16": {unsigned, 2}, "u32": {unsigned, 4},
		"f32": {floating, 4}, "f64": {floating, 8},
	} {
		fns["read"+name] = func(l *lua.LState) int { return pushNumber(l, s.decode(spanArg(l, s.size))) }
		fns["write"+name] = func(l *lua.LState) int {
			s.encode(spanArg(l, s.size), numberArg(l, 3))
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

func bufferArg(l *lua.LState, n int) []byte {
	b, ok := BufferBytes(l.Get(n))
	if !ok {
		typeError(l, n, "buffer")
	}
	return b
}

func checkBounds(l *lua.LState, offset, count, size int) {
	if offset < 0 || count < 0 || offset+count > size {
		raise(l, "buffer access out of bounds")
	}
}

// spanArg returns count bytes of the buffer in argument 1, from the offset in argument 2.
func spanArg(l *lua.LState, count int) []byte {
	b, offset := bufferArg(l, 1), intArg(l, 2)
	checkBounds(l, offset, count, len(b))
	return b[offset : offset+count]
}

func pushBytes(l *lua.LState, b []byte) int {
	reserve(l, len(b), 1)
	return pushString(l, string(b))
}

func bufferCreate(l *lua.LState) int {
	size := intArg(l, 1)
	argCheck(l, size >= 0, 1, "size")
	reserve(l, size, 1)
	return push(l, NewBuffer(l, make([]byte, size)))
}

func bufferFromString(l *lua.LState) int {
	s := stringArg(l, 1)
	reserve(l, len(s), 1)
	return push(l, NewBuffer(l, []byte(s)))
}

func bufferWriteString(l *lua.LState) int {
	s := stringArg(l, 3)
	count := optional(l, 4, intArg, len(s))
	argCheck(l, count <= len(s), 4, "string length overflow")
	copy(spanArg(l, count), s)
	return 0
}

func bufferCopy(l *lua.LState) int {
	source, offset := bufferArg(l, 3), optional(l, 4, intArg, 0)
	count := optional(l, 5, intArg, len(source)-offset)
	checkBounds(l, offset, count, len(source))
	copy(spanArg(l, count), source[offset:])
	return 0
}

func bufferFill(l *lua.LState) int {
	value := byte(bitsArg(l, 3))
	span := spanArg(l, optional(l, 4, intArg, len(bufferArg(l, 1))-intArg(l, 2)))
	for i := range span {
		span[i] = value
	}
	return 0
}

func bitSpanArgs(l *lua.LState) (b []byte, offset, count int) {
	b, offset, count = bufferArg(l, 1), intArg(l, 2), intArg(l, 3)
	argCheck(l, 0 <= count && count <= 32, 3, "bit count is out of range of [0; 32]")
	checkBounds(l, offset, count, 8*len(b))
	return b, offset, count
}

func bufferReadBits(l *lua.LState) int {
	b, offset, count := bitSpanArgs(l)
	var value uint32
	for i := range count {
		at := offset + i
		value |= uint32(b[at/8]>>(at%8)&1) << i
	}
	return pushNumber(l, value)
}

func bufferWriteBits(l *lua.LState) int {
	b, offset, count := bitSpanArgs(l)
	value := bitsArg(l, 4)
	for i := range count {
		at := offset + i
		b[at/8] = b[at/8]&^(1<<(at%8)) | byte(value>>i&1)<<(at%8)
	}
	return 0
}
