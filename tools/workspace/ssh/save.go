package ssh

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/pkg/sftp"

	"maki/internal/atomicfile"
	"maki/tools/workspace"
)

// Save implements workspace.Workspace. It renames a synced copy over the file.
func (w *Workspace) Save(ctx context.Context, file workspace.Path, data []byte) ([]byte, error) {
	rel, err := w.relative(file.Real)
	if err != nil {
		return nil, err
	}
	l, err := w.connect(ctx)
	if err != nil {
		return nil, err
	}
	// A write that is nearly done is finished, so that what is reported of it is true.
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()

	temp := path.Join(path.Dir(rel), atomicfile.TempName())
	saved, err := w.saveQuickly(lingering, l, rel, temp, data)
	unknown := err != nil
	if !saved && err == nil {
		err = w.upload(lingering, l, rel, temp, data)
		unknown = l.lost() || lingering.Err() != nil
	}
	switch {
	case err == nil:
		return data, nil
	case unknown:
		w.host.sweepLater(l.path(temp))
		return nil, unknownError{err, "The file has all of its old content or all of its new; read it before you try again."}
	}
	return nil, err
}

func (w *Workspace) upload(ctx context.Context, l *link, rel, temp string, data []byte) (err error) {
	const chunkSize = 1 << 20
	step := func(work func() error) {
		if err == nil {
			_, err = request(ctx, w, l, func() (struct{}, error) { return struct{}{}, work() }, nil)
		}
	}
	old, err := w.vet(ctx, l, rel)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
		step(func() error { return l.sftp.MkdirAll(l.path(path.Dir(rel))) })
	} else if err == nil {
		err = workspace.Regular(old)
		step(func() error { // Opening it first keeps a rename from overriding a read-only file's mode.
			f, err := l.sftp.OpenFile(l.path(rel), os.O_WRONLY)
			if err == nil {
				go closeFile(f)
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	f, err := request(ctx, w, l, func() (*sftp.File, error) { return l.sftp.OpenFile(l.path(temp), os.O_WRONLY|os.O_CREATE|os.O_EXCL) }, closeFile)
	if err != nil {
		return err
	}
	if old != nil {
		step(func() error {
			if owner, ok := old.Sys().(*sftp.FileStat); ok {
				_ = f.Chown(int(owner.UID), int(owner.GID)) // It is kept where it may be.
			}
			return f.Chmod(old.Mode().Perm())
		})
	}
	for chunk := range slices.Chunk(data, chunkSize) {
		step(func() error {
			_, err := f.Write(chunk)
			return err
		})
	}
	if old != nil && old.Mode() != old.Mode().Perm() { // Writing clears setuid.
		step(func() error { return f.Chmod(old.Mode()) })
	}
	if _, ok := l.sftp.HasExtension("fsync@openssh.com"); ok {
		step(f.Sync)
	}
	step(f.Close)
	rename := l.sftp.Rename // Which may refuse to replace a file.
	if _, ok := l.sftp.HasExtension("posix-rename@openssh.com"); ok {
		rename = l.sftp.PosixRename
	}
	if step(func() error { return rename(l.path(temp), l.path(rel)) }); err != nil {
		_, _ = request(ctx, w, l, func() (struct{}, error) { closeFile(f); return struct{}{}, l.sftp.Remove(l.path(temp)) }, nil)
	}
	return err
}
