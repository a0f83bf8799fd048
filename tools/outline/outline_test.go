package outline

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand"
	"path/filepath"
	"strings"
	"testing"
	"testing/quick"

	"golang.org/x/tools/txtar"
)

// samples are pairs of files: a source, and its outline.
func samples(t testing.TB) []txtar.File {
	archive, err := txtar.ParseFile(filepath.Join("testdata", "samples.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func whole(t testing.TB, name, source string) string {
	items, err := Parse(name, []byte(source))
	if err != nil {
		t.Fatal(name, err)
	}
	var out bytes.Buffer
	render(&out, items, "", maxSignature, math.MaxInt)
	return out.String()
}

func TestSamples(t *testing.T) {
	for files := samples(t); len(files) > 0; files = files[2:] {
		name, source, want := files[0].Name, string(files[0].Data), string(files[1].Data)
		for form, source := range map[string]string{
			"as it is": source, "from Windows": "\uFEFF" + strings.ReplaceAll(source, "\n", "\r\n"), "unended": strings.TrimSuffix(source, "\n"),
		} {
			if got := whole(t, name, source); got != want {
				t.Errorf("%s, %s:\n%s\nwant:\n%s", name, form, got, want)
				break
			}
		}
	}
}

func TestSignaturesGiveWayToNames(t *testing.T) {
	var functions, constants strings.Builder
	for i := range 100 {
		fmt.Fprintf(&functions, "def f%d(first_argument, second_argument):\n    return first_argument + second_argument\n", i)
		fmt.Fprintf(&constants, "#define C%d 0x%08x /* A constant. */\n", i, i)
	}
	for name, c := range map[string]struct{ source, want string }{
		"a.py": {functions.String(), "\n199-200 f99()\n"}, "a.h": {constants.String(), " C98 C99\n"},
	} {
		got, err := Of(name, []byte(c.source), 1<<20)
		if err != nil || 5*len(got) > len(c.source) || !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: %v, %d of %d bytes:\n%.200s", name, err, len(got), len(c.source), got)
		}
	}
}

func TestNamesTellItemsApart(t *testing.T) {
	for name, c := range map[string]struct{ source, want string }{
		"a.rs": {"impl<T> Parse<T> for &mut [T] {}", "1-1 impl Parse for &mut [T]\n"}, "a.cc": {"TEST(Store, Loads) {}", "1-1 TEST(Store, Loads)\n"},
	} {
		if got, err := Of(name, []byte(c.source), 0); err != nil || got != c.want {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestDeepJSXHidesNothingAfterIt(t *testing.T) {
	for _, innermost := range []string{"<p>it's `</p>", "<T,>(a: T) => { return a }"} {
		source := "function a() {\n" + strings.Repeat("<i>{", 20) + innermost + strings.Repeat("}</i>", 20) + "\n}\nfunction b() {}\n"
		if got, err := Of("a.tsx", []byte(source), 0); err != nil || got != "1-3 a()\n4-4 b()\n" {
			t.Errorf("%s: %q, %v", innermost, got, err)
		}
	}
}

func TestOtherLanguagesAreRefused(t *testing.T) {
	for name, source := range map[string]string{"a.rb": "def a; end", "README": "# a", "run": "#!/usr/bin/perl\n", "empty": "#!"} {
		if _, err := Parse(name, []byte(source)); !errors.Is(err, ErrUnsupported) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// checkRanges fails unless every item lies within the lines that it is given.
func checkRanges(t *testing.T, items []Item, from, to int) {
	for _, item := range items {
		if item.From < from || item.To < item.From || item.To > to {
			t.Fatalf("%s has %d-%d, within %d-%d", item.Name, item.From, item.To, from, to)
		}
		checkRanges(t, item.Members, item.From, item.To)
	}
}

func checkAnySource(t *testing.T, name, source string) {
	if items, err := Parse(name, []byte(source)); err == nil {
		checkRanges(t, items, 1, 1+strings.Count(source, "\n"))
	}
}

func TestDamagedSourcesKeepTheirRanges(t *testing.T) {
	files := samples(t)
	damage := func(which, from, length uint16) bool {
		file := files[2*(int(which)%(len(files)/2))]
		cut := int(from) % len(file.Data)
		checkAnySource(t, file.Name, string(file.Data[:cut]))
		checkAnySource(t, file.Name, string(file.Data[:cut])+string(file.Data[min(len(file.Data), cut+int(length)%40):]))
		return true
	}
	if err := quick.Check(damage, &quick.Config{MaxCount: 400, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	for files := samples(f); len(files) > 0; files = files[2:] {
		f.Add(files[0].Name, string(files[0].Data))
	}
	f.Fuzz(checkAnySource)
}
