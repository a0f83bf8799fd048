package output

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"maki/internal/secret"
)

const key = "sk-0123456789ab"

func clean(pieces ...string) string {
	var secrets secret.Set
	secrets.Add("K", key)
	var out strings.Builder
	c := NewCleaner(&secrets, func(p []byte) { out.Write(p) })
	for _, piece := range pieces {
		_, _ = c.Write([]byte(piece))
	}
	c.Flush()
	return out.String()
}

func TestCleaningIgnoresWhereTheStreamIsCut(t *testing.T) {
	const raw = "世\x1b[1;31m界\x1b(B sk-01234\x1b[K56789ab\x1b]8;;url\x1b\\ sk-0\a\n\x1b]stray\nend"
	for i := range len(raw) {
		if got := clean(raw[:i], raw[i:]); got != "世界 [masked:K] sk-0\n\nend" {
			t.Fatalf("cut at %d: %q", i, got)
		}
	}
}

func FuzzCleaner(f *testing.F) {
	f.Add("sk-01234", "\x1b[m56789ab\xe4")
	f.Fuzz(func(t *testing.T, a, b string) {
		if got := clean(a, b); !utf8.ValidString(got) || strings.Contains(got, key) || strings.Contains(got, "\x1b") {
			t.Errorf("got %q", got)
		}
	})
}

func TestKeeperKeepsBothEndsWithinItsLimits(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		k, all := Keeper{MaxBytes: 4000, MaxLines: 100}, "first\n"
		k.Add([]byte(all))
		for range random.IntN(300) {
			piece := strings.Repeat("界", random.IntN(1+int(seed))) + "\n"[:random.IntN(2)]
			all += piece
			k.Add([]byte(piece))
		}
		k.Add([]byte("\nlast"))
		all += "\nlast"
		got := k.Finish()
		whole := len(all) <= 4000 && strings.Count(all, "\n") <= 100
		if len(got) > 4000 || strings.Count(got, "\n") > 100 || !utf8.ValidString(got) || (got == all) != whole ||
			!strings.HasPrefix(got, "first\n") || !strings.HasSuffix(got, "\nlast") || len(k.tail) > 16000 {
			t.Fatalf("seed %d: of %d bytes, got %q", seed, len(all), got)
		}
	}
}
