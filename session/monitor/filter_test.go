package monitor

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"maki/internal/secret"
	"maki/tools/output"
)

func testFilter(t testing.TB, match string, found *[]string) *filter {
	pattern, err := compile(match)
	if err != nil {
		t.Fatal(err)
	}
	var secrets secret.Set
	secrets.Add("KEY", "sk-0123456789abcdef")
	f := &filter{ctx: context.Background(), pattern: pattern, done: new(atomic.Bool), report: func(lines []string) { *found = append(*found, lines...) }}
	f.cleaner = output.NewCleaner(&secrets, f.add)
	return f
}

func TestWholeLinesAreMatchedHoweverTheyArrive(t *testing.T) {
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var stream string
		for range random.IntN(60) {
			stream += []string{"a", "b", "é", "\n"}[random.IntN(4)]
		}
		var got, want []string
		f := testFilter(t, []string{"", "ab", "^ab", "b$", "^$", "a.-é", "%f[%a]b"}[seed%7], &got)
		for line := range strings.Lines(stream) {
			line = strings.TrimSuffix(line, "\n")
			if m, _ := f.pattern.Find(t.Context(), line, 0); m != nil {
				want = append(want, line)
			}
		}
		for rest := stream; rest != ""; {
			n, _ := f.Write([]byte(rest[:1+random.IntN(len(rest))]))
			rest = rest[n:]
		}
		if f.Close(); !slices.Equal(got, want) {
			t.Fatalf("seed %d: in %q, got %q, want %q", seed, stream, got, want)
		}
	}
}

func TestEndlessLine(t *testing.T) {
	for match, want := range map[string]int{"needle": 1, "^x": 1, "^y": 0, "y$": 0, "z$": 1} {
		var got []string
		f := testFilter(t, match, &got)
		_, _ = f.Write([]byte("x"))
		for range 200 {
			_, _ = f.Write([]byte("dle" + strings.Repeat("y", 30_000) + "nee"))
		}
		_, _ = f.Write([]byte("z"))
		if f.Close(); len(got) != want || cap(f.partial) > 2*window {
			t.Errorf("%s: %d reports, %d bytes held", match, len(got), cap(f.partial))
		}
	}
}

func TestSlowPatternDoesNotStallTheCommand(t *testing.T) {
	var got []string
	f := testFilter(t, strings.Repeat(".-", 20)+"%d", &got)
	_, _ = f.Write([]byte(strings.Repeat("x", 999) + "\n"))
	if len(got) != 1 || !strings.Contains(got[0], "too slow") {
		t.Errorf("got %q", got)
	}
}

func BenchmarkFilter(b *testing.B) {
	for name, c := range map[string][2]string{
		"lines": {"ERROR", "ok  some/package 0.01s cached, Everything fine\n"}, "short lines": {"ERROR", "y\n"},
		"no newline": {"ERROR", "ERRO "}, "no literal": {"%u%u%u%u", "ok  some/package 0.01s cached\n"},
	} {
		b.Run(name, func(b *testing.B) {
			f, chunk := testFilter(b, c[0], new([]string)), []byte(strings.Repeat(c[1], 32<<10/len(c[1])))
			b.SetBytes(int64(len(chunk)))
			b.ReportAllocs()
			for b.Loop() {
				_, _ = f.Write(chunk)
			}
		})
	}
}
