package httpapi

import (
	"bytes"
	"math"
	"strconv"
)

// Number is a figure that servers send as a number, a string or null. Anything
// else decodes as 0, so that one odd field cannot lose the message around it.
type Number float64

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	*n = 0
	if f, err := strconv.ParseFloat(string(bytes.Trim(data, `"`)), 64); err == nil && math.Abs(f) < 1<<53 {
		*n = Number(f)
	}
	return nil
}

// Int returns n as a count, which is never negative.
func (n Number) Int() int { return max(0, int(n)) }
