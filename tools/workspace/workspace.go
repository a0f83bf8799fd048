// Package workspace is where tools find files and run commands: the local
// disk, that disk seen through an editor's unsaved buffers, or an SSH host.
//
// It may import internal.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// MaxFileSize is the size of the largest file that can be loaded whole, which
// editing needs. Reading and searching have no such limit.
const MaxFileSize = 256 << 20

// ErrTooLarge is returned by Load.
var ErrTooLarge = fmt.Errorf("larger than %d MiB, the most that can be edited", MaxFileSize>>20)

// ErrOutcomeUnknown is wrapped by a failure after which the work may or may not have been done.
var ErrOutcomeUnknown = errors.New("outcome unknown")

// Path names a file twice.
type Path struct {
	Abs  string // As the user knows it.
	Real string // With links followed: what is judged, and what is touched.
}

// Workspace is a place to work in. It is safe for concurrent use.
type Workspace interface {
	// Resolve finds name, which need not exist, from the folder dir.
	Resolve(dir, name string) (Path, error)

	// Stat, ReadDir and Open see only the disk, and take real paths.
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Open(path string) (io.ReadCloser, error)

	// Load returns the current content of a regular file.
	Load(ctx context.Context, path Path) (File, error)
	// Save replaces or creates a file, all or nothing, and returns the content
	// that it then has: an editor may format it.
	Save(ctx context.Context, path Path, data []byte) ([]byte, error)
	// Remove removes a file or an empty folder, by its real path.
	Remove(ctx context.Context, path string) error

	// Shell names the shell that Run uses.
	Shell() string
	// Run returns when the shell has exited and its output has been written.
	// Ending ctx ends all that it started.
	Run(ctx context.Context, cmd Command) (Exit, error)
	// Close ends whatever commands have left running.
	Close()
}

// Remote is a Workspace on another machine.
type Remote interface {
	Workspace
	// Host names that machine.
	Host() string
	// Connected reports whether it can be used without connecting first.
	Connected() bool
}

// File is a file's content.
type File struct {
	Data []byte
	// ByCommand reports whether the file last changed while one of Run's commands ran.
	ByCommand func() bool
	// Diverged says that Data is the disk's, though an editor may have unsaved changes too.
	Diverged bool
}

// Command is a shell command. Its input is empty.
type Command struct {
	Script string
	Dir    string
	Output io.Writer
	Errors io.Writer // If nil, standard error goes to Output too.
}

// Exit is how a command ended.
type Exit struct {
	Code    int  `json:"code"`             // For a signal, 128 plus its number.
	Signal  int  `json:"signal,omitzero"`  // 0 unless a signal ended it.
	Stopped bool `json:"stopped,omitzero"` // Its context ended first.
}
