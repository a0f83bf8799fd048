package frontmatter

import (
	"math/rand/v2"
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
