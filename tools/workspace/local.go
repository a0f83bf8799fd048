package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"maki/internal/atomicfile"
)

// Local is this machine.
type Local struct {
	home string
	*runner
}

// NewLocal returns a workspace whose commands get the environment that environ returns.
func NewLocal(home string, environ func() []string) *Local {
	return &Local{home: home, runner: newRunner(environ)}
}

// Resolve implements Workspace. It follows links as the kernel does, dangling
// ones too, since writing through one creates its target.
func (l *Local) Resolve(dir, name string) (Path, error) {
	if strings.ContainsRune(name, 0) {
		return Path{}, errors.New("a path cannot hold a NUL byte")
	}
	name = filepath.FromSlash(name)
	if name == "~" || strings.HasPrefix(name, "~"+separator) {
		name = l.home + name[1:]
	} else if !filepath.IsAbs(name) {
		name = dir + separator + name
	}
	real, err := followLinks(name, os.Readlink)
	if err != nil {
		return Path{}, err
	}
	if strings.Contains(name+separator, separator+".."+separator) {
		return Path{real, real}, nil // After a link, cleaning would name another file.
	}
	return Path{filepath.Clean(name), real}, nil
}

// RealPaths returns a function that follows the links of absolute paths, and
// asks the disk once about each folder that they share. A loop stays as it is.
func RealPaths() func(path string) string {
	links := map[string]func() (string, error){}
	readLink := func(path string) (string, error) {
		if links[path] == nil {
			links[path] = sync.OnceValues(func() (string, error) { return os.Readlink(path) })
		}
		return links[path]()
	}
	return func(path string) string {
		real, _ := followLinks(path, readLink)
		return cmp.Or(real, path)
	}
}

const separator = string(filepath.Separator)

func followLinks(name string, readLink func(string) (string, error)) (string, error) {
	const maxLinks = 40
	volume := filepath.VolumeName(name)
	done, rest := volume+separator, name[len(volume):]
	for links := 0; rest != ""; {
		var segment string
		segment, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(done, segment)
		target, err := readLink(next)
		if err != nil { // It is no link, or is not there.
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", fmt.Errorf("%s: too many symbolic links", name)
		}
		if filepath.IsAbs(target) {
			volume = filepath.VolumeName(target)
			done, target = volume+separator, target[len(volume):]
		}
		rest = target + separator + rest
	}
	return done, nil
}

// Stat implements Workspace.
func (*Local) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// ReadDir implements Workspace.
func (*Local) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// Open implements Workspace.
func (*Local) Open(path string) (io.ReadCloser, error) { return open(path) }

// Remove implements Workspace.
func (*Local) Remove(_ context.Context, path string) error { return os.Remove(path) }

// Regular returns an error unless info is that of a regular file. Opening a
// pipe or a device could block for ever.
func Regular(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return syscall.EISDIR
	case !info.Mode().IsRegular():
		return errors.New("is a pipe, socket or device, not a regular file")
	}
	return nil
}

// Load implements Workspace.
func (l *Local) Load(_ context.Context, path Path) (File, error) {
	f, _, err := l.load(path.Real)
	return f, err
}

func (l *Local) load(path string) (File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, nil, err
	}
	data, err := ReadAll(info, func() (io.ReadCloser, error) { return open(path) })
	return File{Data: data, ByCommand: func() bool { return l.spans.Cover(info.ModTime()) }}, info, err
}

// ReadAll returns the content of the file that info describes, if it is regular and not too large.
func ReadAll(info fs.FileInfo, open func() (io.ReadCloser, error)) ([]byte, error) {
	if err := Regular(info); err != nil {
		return nil, err
	}
	if info.Size() > MaxFileSize {
		return nil, ErrTooLarge
	}
	in, err := open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(in, MaxFileSize+1))
	if data.Len() > MaxFileSize { // It grew, or lied about its size.
		err = ErrTooLarge
	}
	return data.Bytes(), err
}

// Save implements Workspace.
func (*Local) Save(_ context.Context, path Path, data []byte) ([]byte, error) {
	info, err := os.Stat(path.Real)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path.Real), 0o777); err != nil {
			return nil, err
		}
		return data, atomicfile.Write(path.Real, data, 0o666)
	}
	if err == nil {
		err = Regular(info)
	}
	if err != nil {
		return nil, err
	}
	// Opening it first keeps a rename from overriding a read-only file's mode.
	f, err := os.OpenFile(path.Real, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	if !hardLinked(info) {
		_ = f.Close() // Windows cannot rename over an open file.
		if err = atomicfile.Write(path.Real, data, 0); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EBUSY) {
			return data, err
		}
		if f, err = os.OpenFile(path.Real, os.O_WRONLY, 0); err != nil {
			return nil, err
		}
	}
	return data, errors.Join(overwrite(f, info.Size(), data), f.Close())
}

// overwrite changes a file in place, for one that has other names, is a mount
// point, or lies in a read-only folder. It grows the file first, so that a full
// disk changes nothing.
func overwrite(f *os.File, size int64, data []byte) error {
	if int64(len(data)) > size {
		if _, err := f.WriteAt(data[size:], size); err != nil {
			return errors.Join(err, f.Truncate(size))
		}
	}
	if _, err := f.WriteAt(data[:min(size, int64(len(data)))], 0); err != nil {
		return err
	}
	return errors.Join(f.Truncate(int64(len(data))), f.Sync())
}
