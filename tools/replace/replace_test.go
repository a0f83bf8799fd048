package replace

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

const noLimit = 1 << 30

func TestApply(t *testing.T) {
	for _, c := range []struct{ name, content, old, new, want string }{
		{"CRLF", "a\r\nb\r\n", "a\nb", "a\nc", "a\r\nc\r\n"},
		{"CRLF, added lines", "a\r\nb", "b", "b\nc\nd", "a\r\nb\r\nc\r\nd"},
		{"CRLF, from a newline", "a\r\nb\r\n", "\nb\n", "\n", "a\r\n"},
		{"CRLF, named", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"CRLF sent for LF", "a\nb\n", "a\r\nb", "c\r\nd", "c\nd\n"},
		{"mixed", "a\r\nb\nc\rd\n", "b", "B", "a\r\nB\nc\rd\n"},
		{"mixed span", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nC\nd", "A\r\nb\nC\r\nd\n"},
		{"BOM", "\uFEFFx=1", "1", "2", "\uFEFFx=2"},
		{"BOM copied", "\uFEFFx=1", "\uFEFFx", "\uFEFFy", "\uFEFFy=1"},
		{"legacy", "caf\xe9\nn=1\n", "1", "2", "caf\xe9\nn=2\n"},
		{"no final newline", "a\nb", "b", "c", "a\nc"},
		{"templates", "x", "x", "$1 $$ $&", "$1 $$ $&"},
		{"tabs", "\tf()\n", "    f()", "    g()\n    if x {\n        h()\n    }", "\tg()\n\tif x {\n\t\th()\n\t}\n"},
		{"tabs for two spaces", "\tf()\n", "  f()", "  if x {\n    h()\n  }", "\tif x {\n\t\th()\n\t}\n"},
		{"spaces for tabs", "if a:\n  b\nc\n", "if a:\n\tb", "if a:\n\tif x:\n\t\tb", "if a:\n  if x:\n    b\nc\n"},
		{"dedented", "\t\tif a {\n\t\t\tb\n\t\t}\n", "if a {\n    b\n}\n", "if a {\n    b\n    c\n}\n", "\t\tif a {\n\t\t\tb\n\t\t\tc\n\t\t}\n"},
		{"from mid-line", "def a():\n    x() \n    y()\n", "x()\n    y()", "x()\n    y()\n\ndef b():\n    z()", "def a():\n    x() \n    y()\n\ndef b():\n    z()\n"},
		{"from mid-line, tabs", "\tif p {\n\t\tx()\n\t}\n", "if p {\n        x()\n    }", "w()\n    if p {\n        if q {\n            x()\n        }\n    }",
			"\tw()\n\tif p {\n\t\tif q {\n\t\t\tx()\n\t\t}\n\t}\n"},
		{"other nesting", "if a:\n    b()\nc()\n", "if a:\n    b()\n    c()", "if a:\n    b()\n    c()\n    d()", "!nested differently"},
		{"next line's indent", "a  =  1\n    b\n", "a = 1\n", "a = 2\n", "a = 2\n    b\n"},
		{"unchanged lines keep their spaces", "a \r\nb\r\nc\t\r\n", "a\nb\nc", "a\nB\nc", "a \r\nB\r\nc\t\r\n"},
		{"loose deletion", "a\n\tb\nc\n", "  b\n", "", "a\nc\n"},

		{"ambiguous", "x\nx\n", "x", "y", "!at lines 1, 2;"},
		{"overlapping", "aaa", "aa", "b", "!more than once"},
		{"ambiguous across endings", "a\r\nb\na\nb\n", "a\nb", "c", "!at lines 1, 3;"},
		{"ambiguous loosely", "\tx()\n\t\tx()\n", "  x()", "y", "!at lines 1, 2;"},
		{"invented middle", "f() {\n\treal\n}\n", "f() {\n\tinvented\n}", "x", "!first line is at line 1"},
		{"words joined", "a b\n", "ab", "x", "!not found"},
		{"escapes", "a\"b\n", `a\"b`, "x", "!not found"},
		{"blank", "a\n\nb\n", "   ", "x", "!not found"},
		{"empty", "a", "", "x", "!empty"},
		{"same", "a", "a", "a", "!the same"},
		{"stray bytes", "caf\xe9", "caf\uFFFD", "x", "!not UTF-8"},
	} {
		got, err := Apply(c.content, Edit{Old: c.old, New: c.new}, noLimit)
		if cause, fails := strings.CutPrefix(c.want, "!"); fails && (err == nil || !strings.Contains(err.Error(), cause)) || !fails && got.Content != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got.Content, err, c.want)
		}
	}
}

func TestApplyAll(t *testing.T) {
	for _, c := range [][4]string{
		{"aaaaa", "aa", "b", "bba"},
		{"a  b  c", "  ", " ", "a b c"},
		{"x\r\ny\nx\ny\r\n", "x", "1\n2", "1\r\n2\r\ny\n1\n2\ny\r\n"},
		{"\tx\n\t\tx\n", "  x", "  y", "\ty\n\t\ty\n"},
	} {
		if got, err := Apply(c[0], Edit{c[1], c[2], true}, noLimit); got.Content != c[3] {
			t.Errorf("%q: got %q, %v", c, got.Content, err)
		}
	}
	if _, err := Apply(strings.Repeat("a", 2000), Edit{"a", strings.Repeat("b", 2000), true}, 1<<20); err == nil {
		t.Error("a result past the limit was built")
	}
}

// Whatever the endings and indentation, changing one word changes only that word.
func TestOnlyTheWordChanges(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		var content, old strings.Builder
		from := random.IntN(8)
		to := from + 1 + random.IntN(4)
		for i := range 12 {
			line := fmt.Sprintf("w%02d rest", i)
			content.WriteString(pick("", "\t", "  ", "\t\t") + line + pick("\n", "\r\n"))
			if from <= i && i < to {
				old.WriteString(pick("     ", " \t ") + line + "\n")
			}
		}
		word := fmt.Sprintf("w%02d", from+random.IntN(to-from))
		got, err := Apply(content.String(), Edit{Old: old.String(), New: strings.Replace(old.String(), word, "new", 1)}, noLimit)
		if want := strings.Replace(content.String(), word, "new", 1); got.Content != want {
			t.Fatalf("seed %d: got %q, %v; want %q", seed, got.Content, err, want)
		}
	}
}

func FuzzApply(f *testing.F) {
	f.Add("a\r\n\tb c\n", " b  c\n", "d\ne", false)
	f.Add("\r\r\n\n", "\n", "x", true)
	f.Fuzz(func(t *testing.T, content, old, updated string, all bool) {
		got, err := Apply(content, Edit{old, updated, all}, 1<<20)
		if err != nil || strings.Contains(content+old+updated, bom) {
			return
		}
		words := func(s string) string { return strings.Join(strings.Fields(s), " ") }
		if !strings.Contains(words(content), words(old)) && utf8.ValidString(content+old) && utf8.ValidString(old) {
			t.Errorf("%q matched in %q", old, content)
		}
		if !strings.Contains(content+old, "\r") && strings.Contains(content, old) && got.Content != strings.ReplaceAll(content, old, updated) {
			t.Errorf("got %q", got.Content)
		}
	})
}

func BenchmarkLooseEdit(b *testing.B) {
	content := strings.Repeat("\tsome.line(of, code)\r\n", 500_000) + "\tlast()\r\n"
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		if _, err := Apply(content, Edit{Old: "    last()", New: "    first()"}, noLimit); err != nil {
			b.Fatal(err)
		}
	}
}
