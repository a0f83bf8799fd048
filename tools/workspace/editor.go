package workspace

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
	"unicode/utf8"
)

// Buffers is an editor's view of text files, unsaved changes included. A method
// returns errors.ErrUnsupported if the editor cannot do that for the file.
type Buffers interface {
	ReadBuffer(ctx context.Context, path string) (string, error)
	WriteBuffer(ctx context.Context, path, text string) error
}

const (
	maxBufferSize = 8 << 20
	// reloadTime is how long an editor may take to notice a change on disk.
	reloadTime = 30 * time.Second
)

// Editor is the local disk under an editor's buffers. Text files of the
// project are read and written through the editor, so that the model sees
// unsaved changes and the user can review the model's.
type Editor struct {
	*Local
	buffers   Buffers
	inProject func(real string) bool

	mu    sync.Mutex
	views map[string]view
}

// view is how a file's buffer and its disk compared when last seen.
type view struct {
	buffer, disk uint64 // Hashes.
	lagging      bool   // The buffer has missed a change on disk.
	unsaved      bool   // The buffer may hold changes that the disk never had.
	written      []byte // What the buffer holds, though the editor reads back the disk.
	lossy        bool   // The editor cannot hold this file byte for byte.
}

var (
	seed = maphash.MakeSeed()
	bom  = []byte("\uFEFF")
)

// NewEditor puts buffers over the files of local for which inProject is true.
func NewEditor(local *Local, buffers Buffers, inProject func(real string) bool) *Editor {
	return &Editor{Local: local, buffers: buffers, inProject: inProject, views: map[string]view{}}
}

func isText(data []byte) bool {
	return len(data) <= maxBufferSize && utf8.Valid(data) && bytes.IndexByte(data, 0) < 0
}

// Load implements Workspace.
func (e *Editor) Load(ctx context.Context, path Path) (File, error) {
	disk, info, err := e.load(path.Real)
	if !e.inProject(path.Real) || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return disk, err
	}
	if !isText(disk.Data) {
		e.setView(path, view{lossy: true})
		return disk, nil
	}
	text, bufferErr := e.buffers.ReadBuffer(ctx, path.Abs)
	if bufferErr != nil || err != nil && text == "" { // Some editors open a missing file as an empty one.
		e.setView(path, view{})
		return disk, errors.Join(err, ctx.Err())
	}
	buffer := []byte(text)
	now := view{buffer: maphash.Bytes(seed, buffer), disk: maphash.Bytes(seed, disk.Data)}
	switch last := e.view(path); {
	case last.written != nil && last.buffer == now.buffer && last.disk == now.disk:
		return File{Data: last.written, ByCommand: func() bool { return false }}, nil
	case bytes.Equal(buffer, disk.Data):
	case bytes.Equal(normalize(buffer), normalize(disk.Data)):
		// The editor restores uniform line endings when it saves, but not mixed ones.
		crlf := bytes.Count(disk.Data, []byte("\r\n"))
		now.lossy = crlf != bytes.Count(disk.Data, []byte("\r")) || crlf > 0 && crlf != bytes.Count(disk.Data, []byte("\n"))
	case last.buffer == now.buffer:
		now.lagging, now.unsaved = last.lagging || last.disk != now.disk, last.unsaved
	default:
		now.lagging = last.disk != now.disk && err == nil && disk.ByCommand() && time.Since(info.ModTime()) < reloadTime
		now.unsaved = true
	}
	e.setView(path, now)
	if now.lagging || now.lossy {
		disk.Diverged = now.unsaved
		return disk, err
	}
	return File{Data: buffer, ByCommand: func() bool { return err == nil && disk.ByCommand() && !now.unsaved }}, nil
}

func normalize(data []byte) []byte {
	data = bytes.ReplaceAll(bytes.TrimPrefix(data, bom), []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

// Save implements Workspace. It relies on the file having been loaded first.
func (e *Editor) Save(ctx context.Context, path Path, data []byte) ([]byte, error) {
	// Where both the buffer and the disk have changed, replacing the buffer would
	// lose the user's typing. Writing to disk leaves the conflict to the editor.
	last := e.view(path)
	if !e.inProject(path.Real) || !isText(data) || last.lossy || last.lagging && last.unsaved {
		return e.Local.Save(ctx, path, data)
	}
	if err := os.MkdirAll(filepath.Dir(path.Real), 0o777); err != nil {
		return nil, err
	}
	switch err := e.buffers.WriteBuffer(ctx, path.Abs, string(data)); {
	case errors.Is(err, errors.ErrUnsupported):
		return e.Local.Save(ctx, path, data)
	case err != nil:
		return nil, err
	}
	last.written = nil
	e.setView(path, last)
	saved, err := e.Load(ctx, path)
	if err != nil {
		return data, nil
	}
	// Some editors write to a buffer but read from the disk. The next edit must build on this one.
	if now := e.view(path); now.buffer != 0 && now.buffer == last.buffer && now.disk == last.disk && !bytes.Equal(saved.Data, data) {
		now.written = append([]byte{}, data...)
		e.setView(path, now)
		return data, nil
	}
	return saved.Data, nil
}

func (e *Editor) view(path Path) view {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.views[path.Real]
}

func (e *Editor) setView(path Path, v view) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.views[path.Real] = v
}
