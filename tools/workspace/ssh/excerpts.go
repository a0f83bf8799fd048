package ssh

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"maki/tools/search"
)

// excerptScript lists the files that may be binary, and after a NUL prints the
// lines that hold a literal, and those around them, as name NUL number mark text.
const excerptScript = `set -- %s
printf '\0\n\211PNG\n\377\330\377\n' | grep -laZF -f - "$@"
printf '\0'
grep --no-group-separator -B %d -A %d -nHZI%s "$@" | head -c %d`

const maxExcerpts = 4 << 20

// Fetch implements search.Survey. GNU's grep sends only the lines that can matter.
// Any file that it has not vouched for comes whole, over SFTP.
func (s *survey) Fetch(files []string, before, after int) (search.Opener, error) {
	rels := make([]string, len(files))
	for i, file := range files {
		rel, err := s.w.relative(file)
		if rels[i] = "./" + rel; err != nil {
			return nil, err
		}
	}
	var excerpts map[string][]line
	if s.link.gnu {
		var out bytes.Buffer
		if _, err := s.w.ask(s.ctx, s.link, fmt.Sprintf(excerptScript, quote(rels...), before, after, s.literals(), maxExcerpts), &out); err != nil {
			return nil, err
		}
		excerpts = parseExcerpts(out.String())
	}
	ready := make([]io.Reader, len(files))
	each(len(files), 32, func(i int) {
		if lines := excerpts[rels[i]]; lines != nil {
			ready[i] = &sparse{lines: lines, next: 1}
		} else {
			ready[i] = s.prefetch(files[i])
		}
	})
	f := fetched{s.w, map[string]io.Reader{}}
	for i, file := range files {
		f.ready[file] = ready[i]
	}
	if s.link.lost() {
		return nil, s.link.drop()
	}
	return f, s.ctx.Err()
}

// prefetch returns a file that is small, the start of one that is binary, or nil.
func (s *survey) prefetch(file string) io.Reader {
	const small = 128 << 10
	in, err := s.w.Open(file)
	if err != nil {
		return nil
	}
	defer in.Close()
	head, err := io.ReadAll(io.LimitReader(in, small))
	if err != nil || len(head) == small && !search.IsBinary(head) {
		return nil
	}
	return bytes.NewReader(head)
}

type fetched struct {
	w     *Workspace
	ready map[string]io.Reader
}

func (f fetched) Open(file string) (io.ReadCloser, error) {
	if r := f.ready[file]; r != nil {
		return io.NopCloser(r), nil
	}
	return f.w.Open(file)
}

type line struct {
	number int
	text   string // With its newline.
}

func parseExcerpts(out string) map[string][]line {
	excerpts, doubtful := map[string][]line{}, []string{}
	for name := "."; name != ""; doubtful = append(doubtful, name) {
		name, out, _ = strings.Cut(out, "\x00")
	}
	cut, last := len(out) >= maxExcerpts, ""
	for {
		name, rest, _ := strings.Cut(out, "\x00")
		end := strings.IndexByte(rest, '\n') + 1
		mark := strings.IndexAny(rest[:end], ":-")
		number, err := strconv.Atoi(rest[:max(0, mark)])
		if err != nil {
			break
		}
		excerpts[name], last, out = append(excerpts[name], line{number, rest[mark+1 : end]}), name, rest[end:]
	}
	if cut || out != "" {
		doubtful = append(doubtful, last)
	}
	for _, name := range doubtful {
		delete(excerpts, name)
	}
	return excerpts
}

// sparse reads as a file in which all but some lines are blank. A pattern
// that needs a literal finds in it just what it would in the real one.
type sparse struct {
	lines []line
	next  int // The number of the line that is read next.
}

func (s *sparse) Read(p []byte) (n int, _ error) {
	if len(s.lines) == 0 {
		return 0, io.EOF
	}
	l := &s.lines[0]
	for ; n < len(p) && s.next < l.number; n, s.next = n+1, s.next+1 {
		p[n] = '\n'
	}
	copied := copy(p[n:], l.text)
	if l.text = l.text[copied:]; l.text == "" {
		s.lines, s.next = s.lines[1:], s.next+1
	}
	return n + copied, nil
}
