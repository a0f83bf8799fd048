package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/pkg/sftp"

	"maki/tools/workspace"
)

// request makes SFTP requests, and words their failure.
func request[T any](ctx context.Context, w *Workspace, l *link, work func() (T, error), undo func(T)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, w.patience())
	defer cancel()
	result, err := await(limited, l, work, undo)
	status, answered := errors.AsType[*sftp.StatusError](err)
	switch {
	case err == nil, ctx.Err() != nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOTDIR):
	case answered && status.FxCode() == sftp.ErrSSHFxBadMessage:
		err = errors.New("the host takes no such name; it may be too long")
	case answered:
		err = fmt.Errorf("the host refused, perhaps as its disk is full or read-only (%w)", err)
	case limited.Err() != nil: // The server takes requests in turn, so it is of no more use.
		err = fmt.Errorf("%w: SFTP gave no answer within %v, the command_timeout_secs", l.drop(), w.patience())
	default:
		err = l.drop()
	}
	return result, err
}

// vet returns what a path is, unless there is a link on the way to it.
func (w *Workspace) vet(ctx context.Context, l *link, rel string) (fs.FileInfo, error) {
	steps := lineage(rel)
	if rel == "." {
		return entry{name: ".", mode: fs.ModeDir}, nil
	}
	infos, errs := make([]fs.FileInfo, len(steps)), make([]error, len(steps))
	each(len(steps), 32, func(i int) { infos[i], errs[i] = w.lstat(ctx, l, steps[i], i < len(steps)-1) })
	for i, info := range infos {
		switch {
		case errs[i] != nil:
			return nil, errs[i]
		case info.Mode()&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("rejected: %s is a symbolic link, and paths on the SSH host follow no symlinks, which could lead outside the root", steps[i])
		case i < len(steps)-1 && !info.IsDir():
			return nil, syscall.ENOTDIR
		}
	}
	return infos[len(steps)-1], nil
}

// lstat may, for a folder that many paths pass through at once, share one request.
func (w *Workspace) lstat(ctx context.Context, l *link, rel string, shared bool) (fs.FileInfo, error) {
	return request(ctx, w, l, func() (fs.FileInfo, error) {
		if !shared {
			return l.sftp.Lstat(l.path(rel))
		}
		result, err, _ := l.lstats.Do(rel, func() (any, error) { return l.sftp.Lstat(l.path(rel)) })
		info, _ := result.(fs.FileInfo)
		return info, err
	}, nil)
}

func (l *link) path(rel string) string { return path.Join(l.root, rel) }

// inspect does work on a file that has been vetted.
func inspect[T any](ctx context.Context, w *Workspace, file string, work func(l *link, rel string, info fs.FileInfo) (T, error)) (none T, _ error) {
	rel, err := w.relative(file)
	if err != nil {
		return none, err
	}
	return retry(ctx, w, func(l *link) (T, error) {
		info, err := w.vet(ctx, l, rel)
		if err != nil {
			return none, err
		}
		return work(l, rel, info)
	})
}

// Stat implements workspace.Workspace.
func (w *Workspace) Stat(file string) (fs.FileInfo, error) {
	return inspect(w.context(), w, file, func(_ *link, _ string, info fs.FileInfo) (fs.FileInfo, error) { return info, nil })
}

// ReadDir implements workspace.Workspace.
func (w *Workspace) ReadDir(dir string) ([]fs.DirEntry, error) {
	return inspect(w.context(), w, dir, func(l *link, rel string, info fs.FileInfo) ([]fs.DirEntry, error) {
		if !info.IsDir() {
			return nil, syscall.ENOTDIR
		}
		return w.readDir(l, l.path(rel))
	})
}

func (w *Workspace) readDir(l *link, dir string) (entries []fs.DirEntry, err error) {
	infos, err := request(w.context(), w, l, func() ([]fs.FileInfo, error) { return l.sftp.ReadDir(dir) }, nil)
	for _, info := range infos {
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	slices.SortFunc(entries, byName)
	return entries, err
}

func byName(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }

// Open implements workspace.Workspace.
func (w *Workspace) Open(file string) (io.ReadCloser, error) {
	ctx := w.context()
	return inspect(ctx, w, file, func(l *link, rel string, info fs.FileInfo) (io.ReadCloser, error) { return w.open(ctx, l, rel, info) })
}

func (w *Workspace) open(ctx context.Context, l *link, rel string, info fs.FileInfo) (io.ReadCloser, error) {
	if err := workspace.Regular(info); err != nil {
		return nil, err
	}
	f, err := request(ctx, w, l, func() (*sftp.File, error) { return l.sftp.Open(l.path(rel)) }, closeFile)
	if err != nil {
		return nil, err
	}
	return &reader{ctx: ctx, w: w, link: l, file: f, size: info.Size()}, nil
}

func closeFile(f *sftp.File) { _ = f.Close() }

// reader reads ahead, further each time, since every request costs a round trip.
type reader struct {
	ctx          context.Context
	w            *Workspace
	link         *link
	file         *sftp.File
	size, offset int64 // The size is as it was vetted, and may have changed.
	buf          []byte
	err          error
}

func (r *reader) Read(p []byte) (int, error) {
	const packet, least, most = 32 << 10, 128 << 10, 4 << 20
	for len(r.buf) == 0 && r.err == nil {
		// With more than a packet to spare, the end is seen in the same round trip.
		buf, offset := make([]byte, min(max(least, 3*r.offset), most, max(0, r.size-r.offset)+packet+1)), r.offset
		var n int
		n, r.err = request(r.ctx, r.w, r.link, func() (int, error) {
			n, err := r.file.ReadAt(buf, offset)
			if err == io.EOF { //nolint:errorlint // A wrapped one is the connection's.
				err = nil
			}
			return n, err
		}, nil)
		if r.buf, r.offset = buf[:n], offset+int64(n); r.err == nil && n < len(buf) {
			r.err = io.EOF
		}
	}
	if len(r.buf) == 0 {
		return 0, r.err
	}
	n := copy(p, r.buf)
	r.buf = r.buf[n:]
	return n, nil
}

func (r *reader) Close() error {
	go closeFile(r.file)
	return nil
}

// Load implements workspace.Workspace.
func (w *Workspace) Load(ctx context.Context, file workspace.Path) (workspace.File, error) {
	data, ok := w.loadQuickly(ctx, file.Real)
	if !ok {
		var err error
		if data, err = inspect(ctx, w, file.Real, func(l *link, rel string, info fs.FileInfo) ([]byte, error) {
			return workspace.ReadAll(info, func() (io.ReadCloser, error) { return w.open(ctx, l, rel, info) })
		}); err != nil {
			return workspace.File{}, err
		}
	}
	return workspace.File{Data: data, ByCommand: func() bool { return w.changedByCommand(ctx, file.Real) }}, nil
}

// changedByCommand asks date(1) for the file's time, since SFTP gives whole seconds.
func (w *Workspace) changedByCommand(ctx context.Context, file string) bool {
	byCommand, _ := inspect(ctx, w, file, func(l *link, rel string, info fs.FileInfo) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, grace) // Monitors may hold every channel.
		defer cancel()
		var out bytes.Buffer
		if status, err := w.ask(ctx, l, "date -r "+quote("./"+rel)+" +%s.%N", &out); err != nil || status != 0 {
			return w.spans.Cover(info.ModTime()), nil
		}
		return w.spans.Cover(parseTime(strings.TrimSpace(out.String()))), nil
	})
	return byCommand
}
