package luaplugins

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/lines"
	"maki/internal/text"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
	"maki/tools/workspace"
)

const maxRead = 64 << 20

var errTooLong = fmt.Errorf("it is larger than %d MiB; read it in parts", maxRead>>20)

func fsAPI() topic {
	read := func(signature string, run any, doc string) *function {
		return def(signature, run, doc).needs(pack.FSRead).waits()
	}
	write := func(signature string, run any, doc string) *function {
		return def(signature, run, doc).needs(pack.FSWrite).waits()
	}
	return topic{"Files", "Paths are on this machine. `~/` is the home folder, and a relative path starts at the current session's folder.", []*function{
		def("fs.joinpath(...)", joinPath, "Joins names. An absolute one starts afresh."),
		def("fs.dirname(path)", dirName, "The folder of a path, or nil for a root."),
		def("fs.basename(path)", baseName, "The last name of a path."),
		def("fs.ext(path)", extension, "The extension, without its dot."),
		def("fs.normalize(path)", (*call).absolute, "The path, absolute and cleaned."),
		def("fs.abspath(path)", func(c *call, path string) string { return c.resolveIn(c.dir(), path) }, "The path, absolute."),
		def("fs.parents(path)", parents, "The folders above a path, nearest first."),
		def("fs.relpath(base, target)", func(c *call, base, target string) (string, error) {
			return filepath.Rel(c.absolute(base), c.absolute(target))
		}, "The way from base to target."),
		read("fs.read(path, opts?)", readText, "A UTF-8 file of up to 64 MiB, or some of its lines. offset counts from 1, or if negative from the end."),
		read("fs.read_lines(path, opts?)", readLines, "Lines of a file of any size. With count, also how many it has."),
		def("fs.read_bytes(path, opts?)", readBytes, "A file's bytes, as a buffer.").needs(pack.FSRead),
		read("fs.metadata(path)", metadata, "Describes a file. For a missing one it returns nil, and no error."),
		read("fs.dir(path, opts?)", listDir, "A folder's entries, as `{name, type}` pairs. A type is file, directory, link or unknown."),
		read("fs.root(path, markers)", findRoot, "The nearest folder at or above a path that holds one of the markers."),
		write("fs.write(path, content)", writeWith(os.O_TRUNC), "Writes a file."),
		write("fs.append(path, content)", writeWith(os.O_APPEND), "Adds to a file."),
		write("fs.atomic_write(path, content)", atomicWrite, "Replaces a file, all or nothing. Only the user can read a new one."),
		write("fs.mkdir(path, opts?)", makeDir, "Makes a folder."),
		write("fs.rm(path, opts?)", remove, "Removes a file, a link or a folder."),
		write("fs.rename(from, to)", rename, "Renames a file or folder."),
	}}
}

// open opens a regular file. Any other could block for ever.
func (c *call) open(name string) (*os.File, error) {
	path, err := c.reach(name, reading)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if err := workspace.Regular(info); err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return os.Open(path)
}

type span struct {
	Offset int  `lua:"offset"`
	Limit  *int `lua:"limit" min:"0"`
}

func readText(c *call, name string, opts span) (_ string, err error) {
	var data []byte
	if opts == (span{}) {
		data, err = c.readAll(name, byteSpan{})
	} else {
		_, err = c.eachLine(name, opts, maxRead, false, func(line []byte, ended bool) {
			data = append(data, line...)
			if ended {
				data = append(data, '\n')
			}
		})
	}
	if err != nil {
		return "", err
	}
	if !utf8.Valid(data) {
		return "", fmt.Errorf("%s is not UTF-8; use read_bytes", name)
	}
	return string(data), nil
}

type byteSpan struct {
	Offset int64  `lua:"offset" min:"0"`
	Length *int64 `lua:"len" min:"0"`
}

func (c *call) readAll(name string, part byteSpan) ([]byte, error) {
	f, err := c.open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	length := min(valueOr(part.Length, math.MaxInt64), maxRead+1)
	if info, err := f.Stat(); err == nil && min(info.Size()-part.Offset, length) > maxRead {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errTooLong}
	}
	return io.ReadAll(io.NewSectionReader(f, part.Offset, length))
}

func readBytes(c *call, name string, part byteSpan) (_ lua.LValue, err error) {
	var data []byte
	c.wait(func() { data, err = c.readAll(name, part) })
	if err != nil {
		return nil, err
	}
	return vm.NewBuffer(c.L, data), nil
}

// eachLine visits the lines of a span, and returns how many it has passed: with count, all of the file's.
func (c *call) eachLine(name string, s span, maxLine int, count bool, visit func(line []byte, ended bool)) (total int, err error) {
	if s.Offset < 0 {
		all, err := c.eachLine(name, span{Limit: new(0)}, 0, true, nil)
		if err != nil {
			return 0, err
		}
		s.Offset += all + 1
	}
	f, err := c.open(name)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	in := lines.NewReader(f, maxLine)
	defer in.Release()
	left := valueOr(s.Limit, math.MaxInt)
	var kept, passed int64 // In bytes, with a newline for each line.
	for left > 0 || count {
		line, size, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err = cmp.Or(err, c.ctx.Err()); err != nil {
			return 0, err
		}
		total++
		passed += int64(size) + 1
		if total < s.Offset || left == 0 {
			continue
		}
		left--
		kept += int64(len(line)) + 1
		if kept > maxRead {
			return 0, &fs.PathError{Op: "read", Path: name, Err: errTooLong}
		}
		visit(line, passed != info.Size()+1)
	}
	return total, nil
}

type lineOptions struct {
	span
	MaxLine int  `lua:"max_line_bytes" min:"1"`
	Count   bool `lua:"count"`
}

type someLines struct {
	Lines []string `lua:"lines"`
	Total *int     `lua:"total"`
}

func readLines(c *call, name string, opts lineOptions) (found someLines, err error) {
	most := min(cmp.Or(opts.MaxLine, maxRead), maxRead)
	total, err := c.eachLine(name, opts.span, most+utf8.UTFMax, opts.Count, func(line []byte, _ bool) {
		found.Lines = append(found.Lines, strings.ToValidUTF8(text.Head(strings.TrimSuffix(string(line), "\r"), most), "\uFFFD"))
	})
	if opts.Count || opts.Limit == nil {
		found.Total = &total
	}
	return found, err
}

type fileInfo struct {
	Size     int64   `lua:"size"`
	IsFile   bool    `lua:"is_file"`
	IsDir    bool    `lua:"is_dir"`
	Modified float64 `lua:"mtime"`
}

func metadata(c *call, name string) (*fileInfo, error) {
	path, err := c.reach(name, reading)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &fileInfo{info.Size(), info.Mode().IsRegular(), info.IsDir(), float64(info.ModTime().UnixMicro()) / 1e6}, nil
}

type dirOptions struct {
	Depth int `lua:"depth" min:"1"`
}

func listDir(c *call, name string, opts dirOptions) (entries [][]string, err error) {
	const most = 1_000_000
	root, err := c.reach(name, reading)
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == "." && err != nil:
			return fmt.Errorf("%s: %w", name, cmp.Or(errors.Unwrap(err), err))
		case path == "." || err != nil:
			return c.ctx.Err()
		case len(entries) == most:
			return fmt.Errorf("%s has more than %d entries", name, most)
		}
		entries = append(entries, []string{filepath.FromSlash(path), typeName(entry)})
		if entry.IsDir() && (strings.Count(path, "/")+1 >= opts.Depth || c.rt.guarded().objection(c.o, filepath.Join(root, path), reading) != "") {
			return fs.SkipDir
		}
		return nil
	})
	return entries, err
}

func typeName(entry fs.DirEntry) string {
	switch entry.Type() {
	case 0:
		return "file"
	case fs.ModeDir:
		return "directory"
	case fs.ModeSymlink:
		return "link"
	}
	return "unknown"
}

func findRoot(c *call, name string, markers []string) *string {
	start := c.absolute(name)
	for _, dir := range append([]string{start}, parents(start)...) {
		for _, marker := range markers {
			if _, err := os.Lstat(filepath.Join(dir, marker)); err == nil {
				return &dir
			}
		}
	}
	return nil
}
