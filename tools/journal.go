package tools

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"maki/tools/workspace"
)

// Journal hears of each change that the file tools make, before they make it.
// If it returns an error, the change is not made.
type Journal interface {
	// Rewriting is told of a file's content. What it returns is called with the
	// content that was saved, or with the error.
	Rewriting(Rewrite) (done func(saved []byte, err error), err error)
	// Moving is told of a file, link or folder that is to get another path.
	Moving(Move) (done func(err error), err error)
}

// Rewrite is a change of a file's content.
type Rewrite struct {
	Path     string // The real one.
	Old, New []byte
	Created  bool
	NewDir   string // The topmost folder that is made for it, if any.
}

// Move is a change of path. Both are real but for their last names.
type Move struct {
	From, To string
	Replaced fs.FileInfo // The file that To was, if any.
	NewDir   string
}

// save writes a file, and journals that.
func (e *Env) save(ctx context.Context, path workspace.Path, r Rewrite) ([]byte, error) {
	if e.Journal == nil {
		return e.Workspace.Save(ctx, path, r.New)
	}
	r.Path = path.Real
	if r.Created {
		r.NewDir = e.firstMissing(filepath.Dir(path.Real))
	}
	done, err := e.Journal.Rewriting(r)
	if err != nil {
		return nil, err
	}
	saved, err := e.Workspace.Save(ctx, path, r.New)
	done(saved, err)
	return saved, err
}

// firstMissing returns the topmost of a folder and those above it that does not exist, or "".
func (e *Env) firstMissing(dir string) (missing string) {
	for ; dir != e.Dir.Real && dir != missing; dir = filepath.Dir(dir) {
		if _, err := e.Workspace.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = dir
	}
	return missing
}
