package ssh

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"maki/tools/search"
)

//go:embed survey.sh
var surveyScript string

// survey is a tree as one run of find saw it. Its keys are paths from the root.
type survey struct {
	ctx   context.Context
	w     *Workspace
	link  *link
	start string
	want  search.Want

	folders map[string]*folder
	isFile  bool              // The start is.
	gits    map[string]bool   // Each .git in or above the start.
	ignores map[string]string // The content of ignore files.
	chosen  map[string]bool   // By the literals.

	partial []byte // Of a record.
	ignore  string // The file whose content the next record is.
	size    int
	untimed []*entry
}

type folder struct {
	entries []fs.DirEntry
	kind    byte // As survey.sh has it.
}

// Survey implements search.Surveyor.
func (w *Workspace) Survey(ctx context.Context, root string, want search.Want) (search.Survey, error) {
	rel, err := w.relative(root)
	if err != nil {
		return nil, err
	}
	return retry(ctx, w, func(l *link) (search.Survey, error) {
		s := &survey{ctx: ctx, w: w, link: l, start: rel, want: want}
		return s, s.take(true)
	})
}

// take asks the host. With guess, it leaves out the folders that look ignored.
func (s *survey) take(guess bool) error {
	s.reset()
	dirs := []string{"."}
	for _, dir := range lineage(s.start) {
		dirs = append(dirs, "./"+dir)
	}
	script := refuseLinks(s.start) + assign("start", dirs[len(dirs)-1], "guess", strconv.FormatBool(guess)) +
		"list() { " + s.find() + "; }\nset -- " + quote(dirs...) + "\n" + surveyScript
	if _, err := s.w.ask(s.ctx, s.link, script, s); err != nil {
		return err
	}
	if dir := s.folders[s.start]; (dir == nil || dir.kind == 0) && !s.isFile {
		_, err := s.w.vet(s.ctx, s.link, s.start)
		return cmp.Or(err, fmt.Errorf("find(1) could not list the folder on the SSH host %s", s.w.host))
	}
	each(len(s.untimed), 256, func(i int) {
		if info, err := s.w.lstat(s.ctx, s.link, s.untimed[i].rel, false); err == nil {
			s.untimed[i].size, s.untimed[i].modified = info.Size(), info.ModTime()
		}
	})
	return s.ctx.Err()
}

func (s *survey) reset() {
	*s = survey{
		ctx: s.ctx, w: s.w, link: s.link, start: s.start, want: s.want,
		folders: map[string]*folder{}, gits: map[string]bool{}, ignores: map[string]string{}, chosen: map[string]bool{},
	}
}

// find returns the command that lists $start, less the folders that its arguments describe.
func (s *survey) find() string {
	emit := func(kind string) string {
		if !s.link.gnu {
			return `-exec printf '` + kind + `%s\0' {} +`
		}
		if s.want.Times && (kind == "f" || kind == "o") {
			kind += "%T@ %s "
		}
		return `-printf '` + kind + `%p\0'`
	}
	readable, git := "-perm -400", "-name .git"
	if s.link.gnu {
		readable = "-readable"
	}
	if path.Base(s.start) == ".git" {
		git = "-type f"
	}
	const isIgnoreFile = `-name .gitignore -o -name .ignore`
	wanted, sift := "", ""
	if s.want.Names != "" { // A file that is searched by its name is searched whatever the filter.
		wanted = `\( -name ` + quote(s.want.Names) + ` -o ` + isIgnoreFile + ` -o -name .git -o -path ` + quote(escapeGlob("./"+s.start)) + ` \) `
	}
	if s.want.Literals != nil {
		sift = ` -exec sh -c ` + quote(`printf m; grep -l`+s.literals()+` "$@"`+sifted) + ` sh {} +`
	}
	// BusyBox forgets an -exec within brackets, so the cases are all side by side.
	return `find "$start" ` + strings.Join([]string{
		`-type d \( ` + git + ` "$@" \) -prune ` + emit("p"),
		`-type d ` + readable + ` ` + emit("d"),
		`-type d -prune ` + emit("u"),
		`-type f \( ` + isIgnoreFile + ` \) -exec sh -c "$dump" sh {} + -type d`, // False, so that the file goes on to the next.
		`-type f ` + wanted + emit("f") + sift,
		`! -type f ` + wanted + emit("o"),
	}, " -o ")
}

// sifted follows grep. What that could not read is chosen, so that the search counts it.
const sifted = `
case $? in
0 | 1) ;;
2) for file; do [ -r "$file" ] || printf '%s\n' "$file"; done ;;
*) printf '%s\n' "$@" ;;
esac
printf '\0'`

func escapeGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}

// literals returns the end of grep's options, and its patterns.
func (s *survey) literals() string {
	args := "F"
	if s.want.Fold {
		args += "i"
	}
	if s.want.Literals == nil {
		return args + " -e ''"
	}
	for _, literal := range s.want.Literals {
		args += " -e " + quote(literal)
	}
	return args
}

// Write takes the records as they come.
func (s *survey) Write(p []byte) (int, error) {
	const maxSize = 128 << 20
	if s.size += len(p); s.size > maxSize {
		return 0, errors.New("the folder has too many files to search on an SSH host; name a smaller one as path")
	}
	end := bytes.LastIndexByte(p, 0)
	if end >= 0 {
		for record := range strings.SplitSeq(string(s.partial)+string(p[:end]), "\x00") {
			s.add(record)
		}
		s.partial = s.partial[:0]
	}
	s.partial = append(s.partial, p[end+1:]...)
	return len(p), nil
}

func (s *survey) add(record string) {
	if s.ignore != "" {
		s.ignores[s.ignore], s.ignore = record, ""
		return
	}
	if record == "" {
		return
	}
	kind, rest, e := record[0], record[1:], new(entry)
	if s.want.Times && (kind == 'f' || kind == 'o') && s.link.gnu {
		modified, after, _ := strings.Cut(rest, " ")
		size, after, _ := strings.Cut(after, " ")
		e.size, _ = strconv.ParseInt(size, 10, 64)
		e.modified, rest = parseTime(modified), after
	}
	e.rel = strings.TrimPrefix(rest, "./")
	switch kind {
	case 'm':
		for file := range strings.SplitSeq(rest, "\n") {
			s.chosen[strings.TrimPrefix(file, "./")] = true
		}
	case 'i':
		s.ignore = e.rel
	case 'g':
		s.gits[e.rel] = true
	case 'd', 'p', 'u':
		e.mode, s.folder(e.rel).kind = fs.ModeDir, kind
		s.list(e)
	case 'o':
		e.mode = fs.ModeIrregular
		fallthrough
	case 'f':
		if s.list(e); s.want.Times && !s.link.gnu {
			s.untimed = append(s.untimed, e)
		}
		s.isFile = s.isFile || kind == 'f' && e.rel == s.start
	}
}

// list puts an entry in its folder.
func (s *survey) list(e *entry) {
	dir, name := path.Split(e.rel)
	if e.name = name; name != "" && name != "." && name != ".." {
		parent := s.folder(cmp.Or(strings.TrimSuffix(dir, "/"), "."))
		parent.entries = append(parent.entries, e)
	}
}

func (s *survey) folder(rel string) *folder {
	if s.folders[rel] == nil {
		s.folders[rel] = new(folder)
	}
	return s.folders[rel]
}

// Stat implements search.FS, for the start and for any .git in or above it.
func (s *survey) Stat(file string) (fs.FileInfo, error) {
	switch rel, err := s.w.relative(filepath.FromSlash(file)); {
	case err != nil:
	case rel == s.start && s.isFile:
		return entry{name: path.Base(rel)}, nil
	case rel == s.start, s.gits[rel], rel == ".git" && s.link.inCheckout:
		return entry{name: path.Base(rel), mode: fs.ModeDir}, nil
	}
	return nil, fs.ErrNotExist
}

// ReadDir implements search.FS.
func (s *survey) ReadDir(dir string) ([]fs.DirEntry, error) {
	rel, err := s.w.relative(dir)
	if err == nil && s.folder(rel).kind == 'p' {
		err = s.take(false)
	}
	if err != nil {
		return nil, err
	}
	return s.entries(rel)
}

func (s *survey) entries(rel string) ([]fs.DirEntry, error) {
	dir := s.folder(rel)
	if dir.kind != 'd' {
		return nil, fs.ErrPermission
	}
	slices.SortFunc(dir.entries, byName)
	return dir.entries, nil
}

// Open implements search.FS, for ignore files.
func (s *survey) Open(file string) (io.ReadCloser, error) {
	rel, _ := s.w.relative(file)
	content, ok := s.ignores[rel]
	switch {
	case !ok:
		return nil, fs.ErrNotExist
	case strings.HasPrefix(content, "\xff\xfe"), strings.HasPrefix(content, "\xfe\xff"): // The shell dropped its NULs.
		return s.w.Open(file)
	}
	return io.NopCloser(strings.NewReader(content)), nil
}

// MayMatch implements search.Survey.
func (s *survey) MayMatch(file string) bool {
	rel, _ := s.w.relative(file)
	return s.want.Literals == nil || s.chosen[rel] || strings.Contains(rel, "\n") // Such a name is lost among grep's lines.
}

// entry is a file that a survey found.
type entry struct {
	name, rel string
	mode      fs.FileMode
	size      int64
	modified  time.Time
}

func (e entry) Name() string               { return e.name }
func (e entry) IsDir() bool                { return e.mode.IsDir() }
func (e entry) Type() fs.FileMode          { return e.mode }
func (e entry) Mode() fs.FileMode          { return e.mode }
func (e entry) Size() int64                { return e.size }
func (e entry) ModTime() time.Time         { return e.modified }
func (e entry) Sys() any                   { return nil }
func (e entry) Info() (fs.FileInfo, error) { return e, nil }
