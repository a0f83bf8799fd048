package outline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"maki/fixtures/outside"
)

var (
	corpus = flag.String("corpus", "", "the `folders` of code to measure on, as in PATH")
	sample = flag.Int("sample", 15, "the most files of each language to measure on")
	misses = flag.Bool("misses", false, "list the definitions that were missed")
)

// tag is a definition that an oracle found.
type tag struct {
	Path, Name, Kind, Scope, ScopeKind string
	Line, End                          int
}

// oracles gives each language's extensions, and the kinds of Ctags that are its top-level items and methods.
var oracles = map[string]struct{ extensions, kinds string }{
	"Go":         {".go", "func struct interface type talias const var methodSpec"},
	"Python":     {".py", ""},
	"JavaScript": {".js .mjs .cjs", "function class method generator getter setter"},
	"TypeScript": {".ts", "function class interface enum method generator alias namespace"},
	"Rust":       {".rs", "function method struct enum interface module typedef macro variable implementation"},
	"Java":       {".java", "class interface enum method annotation"},
	"C":          {".c", "function prototype struct union enum typedef variable macro"},
	"C++":        {".h .cc .cpp .hpp .tcc", "function prototype class struct union enum namespace typedef macro"},
	"Lua":        {".lua", "function"},
	"Sh":         {".sh .bash", "function"},
	"Markdown":   {".md", "chapter section subsection subsubsection l4subsection l5subsection"},
}

const pythonOracle = `
import ast, json, sys
def walk(path, node):
    for n in ast.iter_child_nodes(node):
        if isinstance(n, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            print(json.dumps({"path": path, "name": n.name, "line": min(d.lineno for d in [n] + n.decorator_list), "end": n.end_lineno}))
        if not isinstance(n, (ast.FunctionDef, ast.AsyncFunctionDef)):
            walk(path, n)
for path in sys.argv[1:]:
    try:
        walk(path, ast.parse(open(path, "rb").read()))
    except (SyntaxError, ValueError):
        pass
`

// TestAgainstOracles measures outlines of other people's code against Python's ast and Universal Ctags.
func TestAgainstOracles(t *testing.T) {
	python, ctags := outside.Need(t, "python3"), outside.Need(t, "ctags-universal")
	folders := filepath.SplitList(*corpus)
	if len(folders) == 0 {
		goroot := strings.TrimSpace(string(output(t, "go", "env", "GOROOT")))
		folders = []string{
			filepath.Join(goroot, "src", "net"), filepath.Join(goroot, "src", "runtime", "cgo"), outside.NeedNode(t, "zod"),
			strings.TrimSpace(string(output(t, python, "-c", "import asyncio; print(asyncio.__path__[0])"))),
		}
	}
	files := sources(t, folders)
	for _, language := range slices.Sorted(maps.Keys(files)) {
		paths := files[language]
		program, args := ctags, []string{"--output-format=json", "--fields=NFKnesZ", "--kinds-C=+p", "--kinds-C++=+p", "--language-force=" + language, "-f", "-"}
		if language == "Python" {
			program, args = python, []string{"-W", "ignore", "-c", pythonOracle}
		}
		tags := map[string][]tag{}
		for line := range bytes.Lines(output(t, program, append(args, paths...)...)) {
			var found tag
			if json.Unmarshal(line, &found) == nil && counts(language, found) {
				tags[found.Path] = append(tags[found.Path], found)
			}
		}
		var s score
		for _, path := range paths {
			s.add(t, language, path, tags[path])
		}
		t.Logf("%-10s %4d files, %5d definitions: %5.1f%% found, %5.1f%% of %5d ends exact; %4.1f%% of the size, %d files over a fifth", language, len(paths),
			s.wanted, percent(s.found, s.wanted), percent(s.exact, s.ended), s.ended, percent(s.outlined, s.size), s.over)
		if percent(s.found, s.wanted) < 95 || percent(s.exact, s.ended) < 95 || 5*s.outlined > s.size {
			t.Errorf("%s falls short", language)
		}
	}
}

func percent(part, whole int) float64 {
	return 100 * float64(part+1-min(whole, 1)) / float64(max(whole, 1))
}

func output(t *testing.T, program string, args ...string) []byte {
	out, err := exec.Command(program, args...).Output()
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	return out
}

// sources returns, by language, an even sample of the files from 2 KiB to 2 MiB that are not minified.
func sources(t *testing.T, folders []string) map[string][]string {
	files := map[string][]string{}
	for _, folder := range folders {
		err := filepath.WalkDir(folder+"/", func(path string, entry fs.DirEntry, err error) error {
			for language, oracle := range oracles {
				if err == nil && entry.Type().IsRegular() && slices.Contains(strings.Fields(oracle.extensions), filepath.Ext(path)) {
					if info, _ := entry.Info(); info.Size() > 2<<10 && info.Size() < 2<<20 && !strings.Contains(path, ".min.") {
						files[language] = append(files[language], path)
					}
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for language, paths := range files {
		files[language] = nil
		for chunk := range slices.Chunk(paths, (len(paths)-1) / *sample + 1) {
			files[language] = append(files[language], chunk[0])
		}
	}
	return files
}

// counts reports whether a tag is a named top-level item or method.
func counts(language string, t tag) bool {
	local := slices.Contains([]string{"function", "method", "func", "generator", "constant", "variable", "property"}, t.ScopeKind) ||
		t.Kind == "typedef" && t.Scope != "" && t.ScopeKind != "namespace" && language != "Rust"
	unnamed := strings.Contains(t.Name+t.Scope, "__anon") && t.Kind != "function" || strings.Contains(t.Name+t.Scope, "Anonymous") || t.Name == "_"
	return language == "Python" || slices.Contains(strings.Fields(oracles[language].kinds), t.Kind) && !local && !unnamed
}

type score struct{ wanted, found, ended, exact, size, outlined, over int }

func (s *score) add(t *testing.T, language, path string, tags []tag) {
	source, err := os.ReadFile(path)
	items, parseErr := Parse(path, source)
	outline, ofErr := Of(path, source, len(source))
	if err := cmp.Or(err, parseErr, ofErr); err != nil {
		t.Fatal(err)
	}
	if s.size, s.outlined = s.size+len(source), s.outlined+len(outline); 5*len(outline) > len(source) {
		s.over++
	}
	lines := strings.Split(string(source), "\n")
	for _, tag := range tags {
		line := lines[min(tag.Line, len(lines))-1]
		if misread(language, tag, line) {
			continue
		}
		item, found := find(items, tag)
		s.wanted++
		exact := item.To == tag.End && (language != "Python" || item.From == tag.Line)
		switch {
		case found && (tag.End == 0 || language == "Markdown"): // A section of Ctags takes in the blank lines after it.
			s.found++
		case found && exact:
			s.found, s.ended, s.exact = s.found+1, s.ended+1, s.exact+1
		case found:
			s.found, s.ended = s.found+1, s.ended+1
			fallthrough
		default:
			if *misses {
				t.Logf("%s %s:%d-%d %s %s: got %d-%d | %.80s", language, path, tag.Line, tag.End, tag.Kind, tag.Name, item.From, item.To, line)
			}
		}
	}
}

// find returns the innermost item whose name has the tag's, and whose range has its line.
func find(items []Item, t tag) (Item, bool) {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	for _, item := range items {
		if item.From <= t.Line && t.Line <= item.To {
			if inner, ok := find(item.Members, t); ok {
				return inner, true
			}
			if strings.Contains(squeeze(item.Name), squeeze(t.Name)) {
				return item, true
			}
		}
	}
	return Item{}, false
}

// misread reports whether a tag is one of the known slips of Ctags. In these languages it gives
// local definitions no scope, takes an object for a class, and an import of a type for its definition.
// In a shell script it takes an empty array, or a call within a string, for a function.
func misread(language string, t tag, line string) bool {
	if language == "Sh" {
		before, _, _ := strings.Cut(line, t.Name)
		return strings.HasSuffix(t.Name, "=") || strings.Contains(before, `"`)
	}
	if !slices.Contains([]string{"Lua", "JavaScript", "TypeScript"}, language) {
		return false
	}
	indented := strings.TrimLeft(line, " \t") != line
	return indented && t.Scope == "" || t.Kind == "class" && !strings.Contains(line, "class ") || t.Kind == "alias" && !strings.Contains(line, "=")
}
