package search

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func agreeOn(t *testing.T, expr string, lines ...string) *automaton {
	t.Helper()
	p, err := Compile(expr)
	if err != nil {
		return nil
	}
	a := newAutomaton(p.Regexp, p.prog)
	for _, line := range lines {
		if got := a.match([]byte(line)); got != p.MatchString(line) {
			t.Fatalf("%q on %q: got %v", expr, line, got)
		}
	}
	return a
}

func pick(rng *rand.Rand, n int, pieces ...string) string {
	var out strings.Builder
	for range n {
		out.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return out.String()
}

func TestTheAutomatonAgreesWithRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields(`a b k é 世 . \w \W \s \d \pL [^a] [a-c] \x{FFFD} ^ $ \b \B \A \z (?m) (?i) (?s) * + ? *? {2} {1,3} | ( ) (?:a|b) ()`)
	for range 5000 {
		var lines []string
		for range 30 {
			lines = append(lines, pick(rng, rng.IntN(7), "a", "b", "A", "k", "\u212A", "é", "É", "世", " ", "1", "_", "\r", "\xff", "\x00"))
		}
		agreeOn(t, pick(rng, 1+rng.IntN(6), pieces...), lines...)
	}
}

func TestAFullTableStillGivesRightAnswers(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var lines []string
	for range 3000 {
		lines = append(lines, pick(rng, 40, "a", "b"))
	}
	if a := agreeOn(t, `a[ab]{16}$`, lines...); len(a.states) != maxStates {
		t.Errorf("%d states", len(a.states))
	}
}

func FuzzAutomaton(f *testing.F) {
	f.Add(`(?i)^\s*k\b|[^é]+$`, " K é\n\xff")
	f.Fuzz(func(t *testing.T, expr, text string) { agreeOn(t, expr, strings.Split(text, "\n")...) })
}
