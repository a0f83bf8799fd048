package luapattern_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"maki/fixtures/outside"
	"maki/fixtures/rig"
	"maki/internal/luapattern"
)

// find words a result as string.find returns it.
func find(t *testing.T, subject, pattern string) string {
	p, err := luapattern.Compile(pattern)
	if err != nil {
		return "error"
	}
	m, err := p.Find(t.Context(), subject, 0)
	if rig.Must(t, err); m == nil {
		return "nil"
	}
	if !strings.Contains(subject[m.Start:m.End], p.Literal) {
		t.Errorf("%q matched in %q without its literal %q", pattern, subject, p.Literal)
	}
	out := fmt.Sprint(m.Start+1, " ", m.End)
	for _, c := range m.Captures {
		if c.End < 0 {
			out += fmt.Sprint(" ", c.Start+1)
		} else {
			out += " " + subject[c.Start:c.End]
		}
	}
	return out
}

func TestFind(t *testing.T) {
	for _, c := range [][3]string{
		{" a-b_c ", "[%w-_]+", "2 6"}, {" é!x ", "%g+", "4 5"}, {"x ", "%G", "2 2"}, {"THE (a (b)) c", "%f[%l]%a", "6 6"}, {"f(a(b))", "%b()", "2 7"},
		{"k = 'v'", `(%w+)%s*=%s*()(['"])(.-)%3`, "1 7 k 5 ' v"}, {"a$b^", "a$b^$", "1 4"}, {"a\x00b", "a\x00%Z", "1 3"},
		{"", "%", "error"}, {"", "x[a", "error"}, {"", "x(", "error"}, {"", "x)", "error"}, {"", "x%1", "error"}, {"", "x%fa", "error"},
		{"", strings.Repeat("a?", 5000), "1 0"}, {"", strings.Repeat("a?", 5001), "error"},
	} {
		rig.Equal(t, find(t, c[0], c[1]), c[2])
	}
	rig.Like(t, find(t, strings.Repeat("x", 2<<20), "^(.*)$"), "1 2097152 x...")
}

func TestAgreesWithLua(t *testing.T) {
	lua := exec.Command(outside.Need(t, "lua5.1"), "-")
	random := rand.New(rand.NewPCG(1, 0))
	some := func(n int, choices ...string) (s string) {
		for range random.IntN(n) {
			s += choices[random.IntN(len(choices))]
		}
		return s
	}
	script := `local function show(ok, ...) print(not ok and "error" or ... and table.concat({...}, " ") or "nil") end` + "\n"
	var cases [][2]string
	var calls strings.Builder
	for range 30000 {
		// The leading () keeps Lua from taking a pattern for plain text.
		pattern := some(2, "^") + "()" + some(7, "a", "b", "a", "1", " ", ".", "%a", "%d", "%S", "%W", "%p", "%u", "%x", "%c", "%z", "%%", "%.", "%", "*", "+", "-", "?",
			"(", ")", "(a*)", "(.-)", "%1", "%2", "[", "]", "[ab]", "[^a]", "[%w-_]", "[]a]", "[a-]", "[+-1]", "[a-%]]", "^", "$", "%b()", "%baa", "%f[%w]", "%f[^a]", "|", "é")
		subject := some(10, "a", "a", "b", "B", "1", " ", "\t", "(", ")", "]", "-", "_", "%", ".", "^", "$", "|", "é")
		cases = append(cases, [2]string{subject, pattern})
		fmt.Fprintf(&calls, "show(pcall(string.find, [=[%s]=], [=[%s]=]))\n", subject, pattern)
	}
	lua.Stdin = strings.NewReader(script + calls.String())
	out, err := lua.Output()
	rig.Must(t, err)
	matched := 0
	for i, want := range strings.Split(string(out), "\n")[:len(cases)] {
		got := find(t, cases[i][0], cases[i][1])
		if got != want && (got != "error" || want != "nil") { // Lua finds a fault only if matching reaches it.
			t.Fatalf("%q: got %q, want %q", cases[i], got, want)
		}
		if got != "nil" && got != "error" {
			matched++
		}
	}
	if matched < len(cases)/10 {
		t.Errorf("only %d cases matched", matched)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, pattern := range []string{strings.Repeat("a*", 30) + "b", strings.Repeat(".-", 30) + "b", "%bab"} {
		p, _ := luapattern.Compile(pattern)
		if _, err := p.Find(ctx, strings.Repeat("a", 1<<20), 0); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", pattern, err)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("a(b)c", "(%b())()%f[c]%1?")
	f.Add("aab abc", "ab?c")
	f.Fuzz(func(t *testing.T, subject, pattern string) {
		if len(subject) < 30 && len(pattern) < 16 {
			// An empty capture changes no match, but hides a leading literal from the search for where to start.
			whole := func(pattern string) []string { return append(strings.Fields(find(t, subject, pattern)), "")[:2] }
			got, slow := whole(pattern), "()"+pattern
			if got[0] != "error" && !strings.HasPrefix(pattern, "^") && !strings.ContainsAny(pattern, "123456789") && !slices.Equal(got, whole(slow)) {
				t.Errorf("%q finds %q in %q, but %q finds %q", pattern, got, subject, slow, whole(slow))
			}
		}
	})
}
