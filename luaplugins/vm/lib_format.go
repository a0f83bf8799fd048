package vm

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/vm/number"
)

// A directive is one % of a format. It follows C's printf, from which Go's differs in corners.
type directive struct {
	flags     string
	width     int
	precision int // Or -1.
	verb      byte
}

func stringFormat(l *lua.LState) int {
	format, out := stringArg(l, 1), builder{l: l}
	for arg := 1; ; {
		plain, rest, found := strings.Cut(format, "%")
		if out.add(plain); !found {
			return out.push()
		}
		if format, found = strings.CutPrefix(rest, "%"); found {
			out.add("%")
			continue
		}
		var d directive
		d, format = parseDirective(l, rest)
		arg++
		d.write(&out, arg)
	}
}

func parseDirective(l *lua.LState, s string) (d directive, rest string) {
	rest = strings.TrimLeft(s, "-+ #0")
	d.flags, d.precision = s[:len(s)-len(rest)], -1
	d.width, rest = leadingNumber(rest, 0)
	if after, ok := strings.CutPrefix(rest, "."); ok {
		d.precision, rest = leadingNumber(after, 0)
	}
	if d.width > 99 || d.precision > 99 {
		raise(l, "invalid format (width or precision too long)")
	}
	if rest == "" {
		raise(l, "invalid option '%%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func leadingNumber(s string, otherwise int) (n int, rest string) {
	if rest = strings.TrimLeft(s, "0123456789"); len(rest) == len(s) {
		return otherwise, rest
	}
	n, _ = strconv.Atoi(s[:len(s)-len(rest)]) // On overflow it gives the greatest int.
	return min(n, math.MaxInt32), rest
}

func (d directive) has(flag string) bool { return strings.Contains(d.flags, flag) }

func (d directive) write(out *builder, arg int) {
	switch l := out.l; d.verb {
	case 's', '*':
		s := ToString(l, anyArg(l, arg))
		if d.precision >= 0 {
			s = s[:min(len(s), d.precision)]
		}
		d.justify(out, "", s, false)
	case 'q':
		quote(out, stringArg(l, arg))
	case 'c':
		d.justify(out, "", string([]byte{byte(intArg(l, arg))}), false)
	case 'd', 'i', 'u', 'o', 'x', 'X':
		d.integer(out, wrap(numberArg(l, arg)))
	case 'e', 'E', 'f', 'g', 'G':
		d.float(out, numberArg(l, arg))
	default:
		raise(l, "invalid option '%%%c' to 'format'", d.verb)
	}
}

// justify fills the width. Zeros, where they are allowed, go between the prefix and the body.
func (d directive) justify(out *builder, prefix, body string, allowZeros bool) {
	var before, zeros, after int
	switch fill := d.width - len(prefix) - len(body); {
	case d.has("-"):
		after = fill
	case d.has("0") && allowZeros:
		zeros = fill
	default:
		before = fill
	}
	if 'A' <= d.verb && d.verb <= 'Z' {
		prefix, body = strings.ToUpper(prefix), strings.ToUpper(body)
	}
	out.pad(" ", before)
	out.add(prefix)
	out.pad("0", zeros)
	out.add(body)
	out.pad(" ", after)
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has("+"):
		return "+"
	case d.has(" "):
		return " "
	}
	return ""
}

func (d directive) integer(out *builder, n uint64) {
	prefix, base := "", 10
	switch d.verb {
	case 'd', 'i':
		if prefix = d.sign(int64(n) < 0); prefix == "-" {
			n = -n
		}
	case 'o':
		base = 8
	case 'x', 'X':
		if base = 16; d.has("#") && n != 0 {
			prefix = "0x"
		}
	}
	digits := strconv.FormatUint(n, base)
	if n == 0 && d.precision == 0 {
		digits = ""
	}
	digits = strings.Repeat("0", max(0, d.precision-len(digits))) + digits
	if base == 8 && d.has("#") && !strings.HasPrefix(digits, "0") {
		prefix = "0"
	}
	d.justify(out, prefix, digits, d.precision < 0)
}

func (d directive) float(out *builder, n float64) {
	sign, size := d.sign(math.Signbit(n) && !math.IsNaN(n)), math.Abs(n)
	if math.IsInf(n, 0) || math.IsNaN(n) {
		d.justify(out, sign, number.Format(size), false)
		return
	}
	if d.precision < 0 {
		d.precision = 6
	}
	layout := "%.*"
	if d.has("#") {
		layout = "%#.*"
	}
	verb, precision := d.verb|0x20, d.precision
	if verb == 'g' {
		precision = max(precision, 1)
	}
	d.justify(out, sign, fmt.Sprintf(layout+string(rune(verb)), precision, size), true)
}

func quote(out *builder, s string) {
	out.add(`"`)
	for i := range len(s) {
		switch c := s[i : i+1]; c {
		case `"`, `\`, "\n":
			out.add(`\` + c)
		case "\r":
			out.add(`\r`)
		case "\x00":
			out.add(`\000`)
		default:
			out.add(c)
		}
	}
	out.add(`"`)
}
