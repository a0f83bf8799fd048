// Package atomicfile replaces files so that a crash leaves either the old
// content or the new.
//
// It may import no other package of Maki.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Write replaces the file at path, which must not be a symbolic link, keeping
// its mode and, where it may, its owner. A new file gets perm, less the umask.
func Write(path string, data []byte, perm fs.FileMode) error {
	old, err := os.Stat(path)
	if err != nil {
		return replace(path, data, perm, nil)
	}
	return replace(path, data, 0o600, old)
}

// WritePrivate writes a file that only its owner can read, and its folders.
func WritePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return replace(path, data, 0o600, nil)
}

// TempName returns a new name for a copy that is to be renamed into place.
func TempName() string { return ".maki-" + rand.Text()[:10] + ".tmp" }

// Exposed returns a file's mode, and whether that gives other users access, as WritePrivate's does not.
func Exposed(path string) (_ fs.FileMode, exposed bool) {
	info, err := os.Stat(path)
	if err != nil || runtime.GOOS == "windows" {
		return 0, false
	}
	return info.Mode().Perm(), info.Mode().Perm()&0o077 != 0
}

func replace(path string, data []byte, perm fs.FileMode, old fs.FileInfo) error {
	temp := filepath.Join(filepath.Dir(path), TempName())
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err == nil && old != nil {
		keepOwner(f, old)
		keepAttributes(f, path)
		err = f.Chmod(old.Mode())
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}
