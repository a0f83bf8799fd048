// Package number converts between Lua's numbers and text, as Luau does.
//
// It may import no other package of Maki.
package number

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Space holds the characters that may surround a number.
const Space = " \t\n\v\f\r"

// Format returns the shortest text that reads back as n. It has an exponent only
// below 1e-6 and from 1e21.
func Format(n float64) string {
	switch size := math.Abs(n); {
	case math.IsNaN(n):
		return "nan"
	case math.IsInf(n, 1):
		return "inf"
	case math.IsInf(n, -1):
		return "-inf"
	case size >= 1 && size < 1<<53 && n == math.Trunc(n):
		return strconv.FormatInt(int64(n), 10)
	case size == 0 || size >= 1e-6 && size < 1e21:
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return strconv.FormatFloat(n, 'e', -1, 64)
}

// Parse reads a decimal or hexadecimal number, "inf" or "nan", like C's strtod.
func Parse(text string) (n float64, ok bool) {
	text = strings.Trim(text, Space)
	if strings.Contains(text, "_") {
		return 0, false
	}
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0" // Go insists on the exponent.
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}
