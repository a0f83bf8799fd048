package frontmatter

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"maki/internal/config"
)

func parse(source string) (Document, error) { return Parse(config.File{Path: "f.md", Text: source}) }

func TestDescriptionsAsPeopleWriteThem(t *testing.T) {
	for block, want := range map[string]string{
		"description: Use when: x":                       "Use when: x",
		"description: Fix #12 # a comment":               "Fix #12",
		"Description :\tsome\n  more  ":                  "some more",
		"description:\n  Use when: x\n  or y":            "Use when: x or y",
		"description: >-\n  a\n  b\n\n  ---\nname: n":    "a b\n---",
		"description: |\n  a\n  b":                       "a\nb",
		`description: "a\tb: \"c\""`:                     "a\tb: \"c\"",
		`description: "Quoted" and not`:                  `"Quoted" and not`,
		"description: [file] [line]":                     "[file] [line]",
		"description: `code` @x *y":                      "`code` @x *y",
		"# c\n\ntools:\n- a\nm:\n  k: v\ndescription: 1": "1",
	} {
		source := "\n--- \n" + block + "\n---\n\nBody\n---\nmore\n"
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			d, err := parse(strings.ReplaceAll(source, "\n", ending))
			if err != nil || d.Fields["description"] != want || d.Body != "Body\n---\nmore" {
				t.Errorf("%q: got %q, %v", block, d, err)
			}
		}
	}
}

func TestFaults(t *testing.T) {
	for source, want := range map[string]string{
		"---\nname: a\nThe body.":                    "f.md: the front matter is not closed",
		"---\nname: a\n":                             "f.md: the front matter is not closed",
		"---\nname: a\nprose\n---\nb":                "f.md:3: ",
		"---\nname: [a\n---\nb":                      "f.md:2: name is not valid YAML",
		"---\n\ndescription: \"a\n---\nb":            "f.md:3: description is not valid YAML",
		"---\n" + strings.Repeat("a: b\n", maxBlock): "within 64 KiB",
		"\x89PNG\x00":                                "not a text file",
	} {
		if _, err := parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", source, err, want)
		}
	}
}

func TestWhatYAMLWritesIsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"word", " a", ": b", " # c", "\nd", `"`, "'", "[", "{", "é", "---", "\\", "> e", "- f", "true", "7"}
	for range 2000 {
		var want string
		for range 1 + random.IntN(40) {
			want += pieces[random.IntN(len(pieces))]
		}
		block, err := yaml.Marshal(map[string]string{"description": want, "name": "n"})
		if err != nil {
			t.Fatal(err)
		}
		if d, err := parse("---\n" + string(block) + "---\n"); err != nil || d.Fields["description"] != strings.TrimSpace(want) || d.Fields["name"] != "n" {
			t.Fatalf("%s: got %q, %v", block, d, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\nname: 'a'\ndescription: >\n  b\n---\nbody")
	f.Fuzz(func(t *testing.T, source string) {
		if d, err := parse(source); err == nil && (len(d.Body) > len(source) || len(d.Summary(50)) > 50) {
			t.Errorf("got %q", d)
		}
	})
}

func TestTheCacheReadsWhatHasChanged(t *testing.T) {
	var reads int
	cache := Cache[string]{Digest: func(_ string, d Document, _ error) string { reads++; return d.Fields["name"] + d.Summary(10) }}
	file := filepath.Join(t.TempDir(), "f.md")
	// The head ends at each place around the end of the front matter.
	for padding := headSize - 40; padding < headSize; padding++ {
		if err := os.WriteFile(file, []byte("---\nx: "+strings.Repeat("x", padding)+"\nname: n\n---\nFirst\nSecond"), 0o600); err != nil {
			t.Fatal(err)
		}
		reads = 0
		cache.Load([]string{file})
		if got := cache.Load([]string{file + ".absent", file}); len(got) != 1 || got[0] != "nFirst" || reads != 1 {
			t.Errorf("padding %d: got %q, in %d reads", padding, got, reads)
		}
	}
}
