package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"maki/tools/workspace"
)

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func tree(root string) Tree { return Tree{FS: workspace.NewLocal("", nil), Root: root} }

func everything(string, bool) bool { return true }

func TestIgnoreAgreesWithGit(t *testing.T) {
	root := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = root, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + root}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git("init", "-q")
	dirs := []string{"", "a/", "a/b/", "a/b/a/", "b/", "lib/a/"}
	for _, dir := range dirs {
		for _, name := range []string{"x.go", "y.txt", "ab", "{a,b}", "#c", "!d", "e ", "f1"} {
			write(t, filepath.Join(root, dir, name), "")
		}
	}
	segments := []string{"a", "b", "lib", "*", "**", "*.go", "x.*", "a*", "?b", "[a-b]", "[!a]*", "{a,b}", `\#c`, `\!d`, `e\ `, "f[[:digit:]]", "***", "y.txt  ", "["}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		var all string
		for _, file := range []string{".git/info/exclude", ".gitignore", "a/.gitignore"} {
			var rules string
			for range random.IntN(4) {
				rules += pick("", "", "!") + pick("", "", "/") + pick("", "", pick(segments...)+"/") + pick(segments...) + pick("", "", "/") + pick("\n", "\r\n")
			}
			write(t, filepath.Join(root, file), rules)
			all += fmt.Sprintf("%s: %q\n", file, rules)
		}
		var got []string
		_, _ = tree(root).Walk(t.Context(), everything, func(path string, _ fs.DirEntry) bool {
			got = append(got, filepath.ToSlash(path[len(root)+1:]))
			return true
		})
		want := strings.FieldsFunc(git("ls-files", "-zo", "--exclude-standard"), func(r rune) bool { return r == 0 })
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n%sgot  %q\nwant %q", seed, all, got, want)
		}
	}
}

func FuzzIgnore(f *testing.F) {
	f.Add("a/**/b\n!*.go\n[", "a/c/b")
	f.Add("a*.go", "ab.go")
	f.Add("a/**/b", "a/b")
	f.Add("a/**//", "a")
	f.Fuzz(func(t *testing.T, rules, path string) {
		file := (*ignoreFile)(nil).with("/", rules)
		if ignored := file.ignores("/"+path, false); ignored && strings.TrimSpace(rules) == "" && strings.TrimSpace(path) == path {
			t.Errorf("blank rules ignore %q", path)
		}
		if file.with("/", "!*").ignores("/"+path, true) {
			t.Errorf("%q stays ignored under !*", path)
		}
		// A rule's prefix and suffix only save work. The glob alone decides, for any path that a walk can give.
		if r, ok := parseRule(rules); ok && fs.ValidPath(path) && utf8.ValidString(rules) && (r.anchored || !strings.Contains(path, "/")) &&
			r.matches(path) != doublestar.MatchUnvalidated(r.glob, path) {
			t.Errorf("%+v and its glob differ on %q", r, path)
		}
	})
}

func TestFilter(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"a.go", "a/b.go", "a/b/c.go", "a/b/c.ts", "d/b/e.ts", "x/[id]/y"} {
		write(t, filepath.Join(root, name), "")
	}
	for glob, want := range map[string]int{
		"*.go": 3, "./*.go": 1, "**/*.go": 3, "a/*": 1, "a/**": 3, "*/b/*.ts": 2, "{a/b,d}/**/*.ts": 2, "{a,d}/b/*": 3, "!*.go": 3, "**/b/*": 3, "": 6,
		"*.go,*.ts": 5, "x/[id]/*": 1,
	} {
		filter, _ := NewFilter(glob)
		if _, got, _, _ := tree(root).Glob(t.Context(), filter, 2); got != want {
			t.Errorf("%q matches %d files, not %d", glob, got, want)
		}
	}
}

// plainGrep is the search with nothing clever in it.
func plainGrep(re *regexp.Regexp, content string, before, after int) (found []Line) {
	lines := slices.Collect(strings.Lines(strings.TrimPrefix(content, "\uFEFF")))
	matches := make([]bool, len(lines))
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		matches[i] = re.MatchString(lines[i])
	}
	for i, line := range lines {
		if slices.Contains(matches[max(0, i-after):min(len(lines), i+before+1)], true) {
			found = append(found, Line{i + 1, line, matches[i]})
		}
	}
	return found
}

func compareGreps(t *testing.T, expr, content string, before, after int) {
	t.Helper()
	pattern, err := Compile(expr)
	if err != nil || IsBinary([]byte(content)) {
		return
	}
	s := &scanner{ctx: context.Background(), finder: finder{Pattern: pattern}, room: 1 << 30, buf: make([]byte, 16)} // Many chunks.
	s.Query = Query{Before: before, After: after, Show: func(line []byte) string { return string(line) }}
	if err := s.scan(strings.NewReader(content)); err != nil {
		t.Fatal(err)
	}
	if want := plainGrep(pattern.Regexp, content, before, after); !reflect.DeepEqual(s.lines, want) {
		t.Fatalf("%q -B%d -A%d in %q:\ngot  %v\nwant %v", expr, before, after, content, s.lines, want)
	}
}

func TestGrepAgreesWithAPlainOne(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func(n int, choices ...string) (s string) {
			for range 1 + random.IntN(n) {
				s += choices[random.IntN(len(choices))]
			}
			return s
		}
		expr := some(4, "ab", "k", "(?i)", "(?i:S)", "é", "|", "(ab|ba)", "a*", "b+", "(ka)?", ".", "^", "$", `\b`, "[a-c]{2}", `\n`, "\uFFFD", "(?i:É)")
		content := some(80, "a", "b", "ab", "AB", "k", "K", "s", "\u212A", "\u017F", "é", "É", " ", "\n", "\n", "\r\n", "\xff")
		compareGreps(t, expr, content, random.IntN(3), random.IntN(3))
	}
}

func TestGapsEndAtTheLimit(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, ".gitignore"), "*.log")
	for i := range 2 * batchSize {
		write(t, filepath.Join(root, fmt.Sprintf("%02d.log", i)), "needle")
		write(t, filepath.Join(root, fmt.Sprintf("%02d.txt", i)), "needle")
	}
	pattern, err := Compile("needle")
	if err != nil {
		t.Fatal(err)
	}
	for limit, ignored := range map[int]int{2: 3, batchSize + 1: batchSize + 2, 2 * batchSize: 2 * batchSize} {
		found, err := tree(root).Grep(t.Context(), Query{Pattern: pattern, Filter: everything, Limit: limit, Show: func([]byte) string { return "" }})
		if err != nil || found.Gaps != (Gaps{Ignored: ignored}) {
			t.Errorf("limit %d: %+v, %v", limit, found.Gaps, err)
		}
	}
}

func FuzzGrep(f *testing.F) {
	f.Add("(?i)ab|c+", "xAB\r\nc\n\nd", uint8(1), uint8(2))
	f.Fuzz(func(t *testing.T, expr, content string, before, after uint8) {
		compareGreps(t, expr, content, int(before%4), int(after%4))
	})
}

func TestLower(t *testing.T) {
	for c := range 256 {
		text, want := bytes.Repeat([]byte{byte(c)}, 9), byte(c)
		if 'A' <= c && c <= 'Z' {
			want += 'a' - 'A'
		}
		if got := appendLower(nil, text); bytes.Count(got, []byte{want}) != 9 {
			t.Errorf("%#x became %#x", c, got)
		}
	}
}

func BenchmarkGrep(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	source := tree(filepath.Join(strings.TrimSpace(string(goroot)), "src"))
	for _, expr := range []string{"ErrUnexpectedEOF", `func \(\w+ \*\w+\) Close\(`, "(?i)deadline exceeded", "mutex|goroutine leak|semaphore", `\w+Error\(`, `\b[0-9a-f]{32}\b`} {
		b.Run(expr, func(b *testing.B) {
			pattern, _ := Compile(expr)
			for b.Loop() {
				_, _ = source.Grep(b.Context(), Query{Pattern: pattern, Filter: everything, Limit: 1 << 30, Show: func([]byte) string { return "" }})
			}
		})
	}
}
