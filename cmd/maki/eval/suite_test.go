package eval

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"maki/internal/config"
)

const sample = `allow = "make *"

[[case]]
name = " one "
prompt = """
two
lines"""
contains = ["a", "b"]
check = "true"
allow = ["ls"]
[case.files]
a.tar.gz = "x"
"src/b.txt" = '''
y
'''
`

func TestParse(t *testing.T) {
	want := &Suite{Name: "mine", Cases: []Case{{
		Name: "one", Prompt: "two\nlines", Contains: []string{"a", "b"}, Checks: []string{"true"}, Allow: []string{"ls", "make *"},
		Files: map[string]string{"a.tar.gz": "x", "src/b.txt": "y\n"},
	}}}
	for _, source := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		if got, err := Parse(config.File{Path: "dir/mine.toml", Text: source}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestParseNamesTheFaultAndItsLine(t *testing.T) {
	const good = "[[case]]\nname = 'a'\nprompt = '''\n[[case]]\n'''\ncontains = 'x'\n"
	const begun = good + "[[ case ]]\nname = 'b'\nprompt = 'p'\n"
	for source, want := range map[string]string{
		"":                                   "s: it has no [[case]]",
		begun:                                `s:7: case "b": it has no check`,
		begun + "contains = []":              `s:7: case "b": it has no check`,
		begun + "contains = ' '":             `s:7: case "b": contains has a blank string`,
		begun + "contains = 4":               `s:7: case "b": contains must be a string`,
		begun + "contain = 'x'":              `s:10: unknown key "case.contain"`,
		begun + "files.'../x' = ''":          `s:7: case "b": the file "../x" must have a path inside`,
		begun + "files.'/x' = ''":            `s:7: case "b": the file "/x" must have a path inside`,
		begun + "files.x = 1":                `s:7: case "b": the content of the file "x" must be a string`,
		good + good:                          `s:7: case "a": an earlier case has that name`,
		good + "[[case]]\nname = 'b'":        `s:7: case "b": it needs a prompt`,
		good + "[[case]]\nprompt = 'p'":      `s:7: case "": it needs a name`,
		"case = [\n{name='a', prompt='p'},]": `s:2: case "a": it has no check`,
	} {
		if _, err := Parse(config.File{Path: "s", Text: source}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", source, err, want)
		}
	}
}

// sound holds a suite, whatever its text, to what the runner relies on.
func sound(t *testing.T, source string) {
	suite, err := Parse(config.File{Path: "s", Text: source})
	if _, named := errors.AsType[*config.Error](err); err != nil {
		if !named {
			t.Fatalf("%q: %v does not name the file", source, err)
		}
		return
	}
	for _, c := range suite.Cases {
		if len(c.Contains)+len(c.Checks)+len(c.Criteria) == 0 {
			t.Fatalf("%q: a case can never fail", source)
		}
		for name := range c.Files {
			if !filepath.IsLocal(name) {
				t.Fatalf("%q: %q leaves the folder", source, name)
			}
		}
	}
}

func TestDamagedSuitesAreRefusedOrSound(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 3000 {
		from := random.IntN(len(sample))
		to := min(len(sample), from+random.IntN(30))
		sound(t, sample[:from]+[]string{"", "../", "\n[[case]]\n", `"`, "[]", "\n[case]\n"}[random.IntN(6)]+sample[to:])
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("case = [{name='a', prompt='p'}]")
	f.Fuzz(sound)
}

func TestSummary(t *testing.T) {
	got := summaryOf([]Run{
		{Status: Passed, DurationMS: 40}, {Status: Failed, DurationMS: 10}, {Status: Errored, DurationMS: 9000}, {Status: Passed, DurationMS: 20}, {Status: Failed, DurationMS: 70},
	})
	if want := (Summary{PassRate: 0.4, Runs: 5, Passed: 2, Failed: 2, Errors: 1, MedianMS: 30}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestBar(t *testing.T) {
	if got := Bar(1, 4, "model:\ncase", 36); got != "[#####---------------] 1/4 model: ca" {
		t.Errorf("got %q", got)
	}
}
