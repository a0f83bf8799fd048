package vm

import (
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A packFormat reads the format of string.pack, one item at a time. Its sizes are Luau's.
type packFormat struct {
	l         *lua.LState
	rest      string
	bigEndian bool
	maxAlign  int
}

// A packItem is one option of a format. For an 's', its scalar is the length.
type packItem struct {
	scalar
	option  byte
	padding int // To go before it.
}

func newPackFormat(l *lua.LState) *packFormat {
	return &packFormat{l: l, rest: stringArg(l, 1), maxAlign: 1}
}

// next reads the item that is to begin at an offset.
func (f *packFormat) next(offset int) packItem {
	item := f.option()
	align := item.size
	if item.option == 'X' {
		argCheck(f.l, f.rest != "", 1, "invalid next option for option 'X'")
		model := f.option()
		align = model.size
		argCheck(f.l, model.option != 'c' && align > 0, 1, "invalid next option for option 'X'")
	}
	if align = min(align, f.maxAlign); align > 1 && item.option != 'c' {
		argCheck(f.l, align&(align-1) == 0, 1, "format asks for alignment not power of 2")
		item.padding = -offset & (align - 1)
	}
	return item
}

func (f *packFormat) option() packItem {
	item := packItem{option: f.rest[0]}
	f.rest = f.rest[1:]
	integer := signed
	if item.option < 'a' {
		integer = unsigned
	}
	switch item.option {
	case 'b', 'B':
		item.scalar = scalar{integer, 1}
	case 'h', 'H':
		item.scalar = scalar{integer, 2}
	case 'j', 'J', 'T':
		item.scalar = scalar{integer, 4}
	case 'l', 'L':
		item.scalar = scalar{integer, 8}
	case 'i', 'I':
		item.scalar = scalar{integer, f.integerSize(4)}
	case 's':
		item.scalar = scalar{unsigned, f.integerSize(4)}
	case 'f':
		item.scalar = scalar{floating, 4}
	case 'd', 'n':
		item.scalar = scalar{floating, 8}
	case 'c':
		if item.size, f.rest = leadingNumber(f.rest, -1); item.size < 0 {
			raise(f.l, "missing size for format option 'c'")
		}
	case 'x':
		item.size = 1
	case '<', '>', '=':
		f.bigEndian = item.option == '>'
	case '!':
		f.maxAlign = f.integerSize(8)
	case 'z', 'X', ' ':
	default:
		raise(f.l, "invalid format option '%c'", item.option)
	}
	return item
}

func (f *packFormat) integerSize(otherwise int) (size int) {
	if size, f.rest = leadingNumber(f.rest, otherwise); size < 1 || size > 16 {
		raise(f.l, "integral size (%d) out of limits [1,16]", size)
	}
	return size
}

// order converts, in place, between the format's byte order and a scalar's.
func (f *packFormat) order(b []byte) []byte {
	if f.bigEndian {
		slices.Reverse(b)
	}
	return b
}

func (f *packFormat) encode(s scalar, n float64, arg int) string {
	if s.kind != floating && s.size < 8 {
		low, span := 0.0, math.Ldexp(1, 8*s.size)
		if s.kind == signed {
			low = -span / 2
		}
		n = math.Trunc(n)
		argCheck(f.l, low <= n && n < low+span, arg, "integer overflow")
	}
	b := make([]byte, s.size)
	s.encode(b, n)
	return string(f.order(b))
}

func (f *packFormat) decode(s scalar, data string) float64 {
	b := f.order([]byte(data))
	n := s.decode(b)
	for _, extra := range b[min(len(b), 8):] {
		if n < 0 && extra != 0xff || n >= 0 && extra != 0 {
			raise(f.l, "%d-byte integer does not fit into Lua Integer", s.size)
		}
	}
	return n
}

func stringPack(l *lua.LState) int {
	f, out, arg := newPackFormat(l), builder{l: l}, 2
	for f.rest != "" {
		item := f.next(out.text.Len())
		out.pad("\x00", item.padding)
		switch {
		case item.option == 'c':
			s := stringArg(l, arg)
			argCheck(l, len(s) <= item.size, arg, "string longer than given size")
			out.add(s)
			out.pad("\x00", item.size-len(s))
		case item.option == 's':
			s := stringArg(l, arg)
			out.add(f.encode(item.scalar, float64(len(s)), arg))
			out.add(s)
		case item.option == 'z':
			s := stringArg(l, arg)
			argCheck(l, !strings.Contains(s, "\x00"), arg, "string contains zeros")
			out.add(s)
			out.add("\x00")
		case item.kind != 0:
			out.add(f.encode(item.scalar, numberArg(l, arg), arg))
		default:
			out.pad("\x00", item.size)
			continue
		}
		arg++
	}
	return out.push()
}

func stringPackSize(l *lua.LState) int {
	size := 0
	for f := newPackFormat(l); f.rest != ""; {
		item := f.next(size)
		argCheck(l, item.option != 's' && item.option != 'z', 1, "variable-length format")
		size += item.padding + item.size
	}
	return pushNumber(l, size)
}

func stringUnpack(l *lua.LState) (count int) {
	f, data := newPackFormat(l), stringArg(l, 2)
	at := max(0, positionArg(l, 3, data, 1)-1)
	argCheck(l, at <= len(data), 3, "initial position out of string")
	take := func(n int) string {
		argCheck(l, n <= len(data)-at, 2, "data string too short")
		at += n
		return data[at-n : at]
	}
	for f.rest != "" {
		item := f.next(at)
		take(item.padding)
		switch field := take(item.size); {
		case item.option == 'c':
			count += pushString(l, field)
		case item.option == 's':
			count += pushString(l, take(int(min(f.decode(item.scalar, field), float64(len(data))))))
		case item.option == 'z':
			size := strings.IndexByte(data[at:], 0)
			argCheck(l, size >= 0, 2, "unfinished string for format 'z'")
			count += pushString(l, take(size + 1)[:size])
		case item.kind != 0:
			count += pushNumber(l, f.decode(item.scalar, field))
		}
	}
	return count + pushNumber(l, at+1)
}
