// Package relocate moves files, links and folders on this machine, across
// volumes too.
//
// It may import internal/atomicfile.
package relocate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"maki/internal/atomicfile"
)

// ErrSourceLeft is wrapped by the error of a move whose copy is whole, but whose source could not all be removed.
var ErrSourceLeft = errors.New("it was copied and verified, but the source could not be removed")

// Move renames from to to, making its folders and replacing a file that is there.
// If it fails, the folders go again.
func Move(ctx context.Context, from, to string) (err error) {
	var made []string // The deepest first.
	for dir := filepath.Dir(to); !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		made = append(made, dir)
	}
	if err = os.MkdirAll(filepath.Dir(to), 0o777); err == nil {
		err = move(ctx, from, to)
	}
	for i := 0; err != nil && i < len(made); i++ {
		_ = os.Remove(made[i]) // One that holds something stays.
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func move(ctx context.Context, from, to string) error {
	const notSameDevice = syscall.Errno(17) // On Windows.
	err := os.Rename(from, to)
	if errors.Is(err, syscall.EXDEV) || runtime.GOOS == "windows" && errors.Is(err, notSameDevice) {
		return moveByCopy(ctx, from, to)
	} else if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	// Renaming one hard link onto another of the same file does nothing.
	if sameFile(from, to) && !OnlyCase(from, to) {
		return os.Remove(from)
	}
	return nil
}

func sameFile(a, b string) bool {
	x, errX := os.Lstat(a)
	y, errY := os.Lstat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// OnlyCase reports whether two paths are one entry of a folder, spelled in two
// ways, as on a file system that ignores case.
func OnlyCase(a, b string) bool {
	if !sameFile(a, b) || !sameFile(filepath.Dir(a), filepath.Dir(b)) {
		return false
	}
	entries, _ := os.ReadDir(filepath.Dir(a))
	listed := func(path string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == filepath.Base(path) })
	}
	return filepath.Base(a) == filepath.Base(b) || !listed(a) || !listed(b)
}

// moveByCopy leaves to as it was until a whole, verified copy takes its place, and only then removes from.
func moveByCopy(ctx context.Context, from, to string) error {
	temp := filepath.Join(filepath.Dir(to), atomicfile.TempName())
	c, free := copier{ctx: ctx}, !exists(to)
	err := c.copy(from, temp)
	if err == nil && free && exists(to) {
		err = errors.New("something else took the name during the copy")
	} else if err == nil {
		err = os.Rename(temp, to)
	}
	if err != nil {
		return errors.Join(err, removeAll(temp))
	}
	syncFolder(filepath.Dir(to))
	// What has appeared or changed there meanwhile has no copy, and stays.
	for _, e := range c.copied {
		if now, statErr := os.Lstat(e.path); statErr == nil && !now.IsDir() && (now.Size() != e.Size() || !now.ModTime().Equal(e.ModTime())) {
			err = cmp.Or(err, fmt.Errorf("%s has changed meanwhile", e.path))
		} else {
			err = cmp.Or(err, os.Remove(e.path))
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrSourceLeft, err)
	}
	return nil
}

// syncFolder makes a folder's names last through a power cut, where the system can.
func syncFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}

// removeAll also removes folders that were copied as read-only.
func removeAll(root string) error {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what this could not mend.
		}
		return nil
	})
	return os.RemoveAll(root)
}

type copier struct {
	ctx    context.Context
	copied []entry // A folder comes after what it holds.
}

type entry struct {
	path string
	fs.FileInfo
}

func (c *copier) copy(from, to string) error {
	info, err := os.Lstat(from)
	if err = cmp.Or(c.ctx.Err(), err); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		err = c.folder(from, to)
	case info.Mode().IsRegular():
		err = c.file(from, to, info.Size())
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		c.copied = append(c.copied, entry{from, info})
		return cmp.Or(err, os.Symlink(target, to))
	default:
		err = fmt.Errorf("%s is a pipe, socket or device, which cannot go to another volume", from)
	}
	if c.copied = append(c.copied, entry{from, info}); err != nil {
		return err
	}
	_, _ = os.Chmod(to, info.Mode()), os.Chtimes(to, time.Time{}, info.ModTime()) // Not every volume keeps them.
	return nil
}

func (c *copier) folder(from, to string) error {
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.Mkdir(to, 0o700)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = c.copy(filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	syncFolder(to)
	return err
}

func (c *copier) file(from, to string, size int64) error {
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	read, want, err := Sum(c.ctx, from, out)
	if err = errors.Join(err, out.Sync(), out.Close()); err != nil {
		return err
	}
	written, got, err := Sum(c.ctx, to, io.Discard)
	if err == nil && (read != size || written != size || !bytes.Equal(got, want)) {
		return fmt.Errorf("the copy of %s differs from it in size or SHA-256", from)
	}
	return err
}

// Sum returns the size and the SHA-256 of a file, which it also copies to a writer.
func Sum(ctx context.Context, path string, to io.Writer) (size int64, sum []byte, err error) {
	in, err := os.Open(path)
	if err != nil {
		return 0, nil, err
	}
	defer in.Close()
	defer context.AfterFunc(ctx, func() { _ = in.Close() })()
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(hash, to), in)
	return size, hash.Sum(nil), cmp.Or(ctx.Err(), err)
}

// CheckWindowsPath returns an error if Windows would refuse or alter one of the names of a relative path.
func CheckWindowsPath(path string) error {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
		stem = strings.TrimRight(stem, " ")
		numbered := len(stem) > 3 && (stem[:3] == "COM" || stem[:3] == "LPT") && slices.Contains(strings.Split("123456789¹²³", ""), stem[3:])
		switch {
		case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*`, r) }):
			return fmt.Errorf(`on Windows, a name cannot hold < > : " | ? * or a control character, as %q does`, name)
		case strings.TrimRight(name, ". ") != name:
			return fmt.Errorf("on Windows, a name cannot end in a dot or a space, as %q does", name)
		case numbered, slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, stem):
			return fmt.Errorf("on Windows, %q is the name of a device", name)
		}
	}
	return nil
}
