package lines

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func FuzzReader(f *testing.F) {
	f.Add("a\n\nbcd", uint16(2), uint8(1))
	f.Add(strings.Repeat("x", 999), uint16(65535), uint8(200))
	f.Add(strings.Repeat("x", 1024), uint16(0), uint8(64))
	f.Fuzz(func(t *testing.T, text string, limit uint16, times uint8) {
		text = strings.Repeat(text, int(times))
		r, most := NewReader(strings.NewReader(text), 2*int(limit)), 2*int(limit)
		defer r.Release()
		for want := range strings.Lines(text) {
			want = strings.TrimSuffix(want, "\n")
			if line, size, err := r.Next(); err != nil || size != len(want) || string(line) != want[:min(len(want), most)] {
				t.Fatalf("got %d of %d bytes, %v; want %d", len(line), size, err, len(want))
			}
		}
		if _, _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	})
}
