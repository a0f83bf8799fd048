//go:build unix

package store

import (
	"errors"
	"os"
	"syscall"
)

// tryLock locks the log itself, so that no lock file is ever left behind.
func tryLock(f *os.File) error {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

func removeLocked(f *os.File) error { return errors.Join(os.Remove(f.Name()), f.Close()) }
