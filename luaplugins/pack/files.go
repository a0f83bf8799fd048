package pack

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"maki/internal/atomicfile"
	"maki/internal/config"
	"maki/internal/jsonx"
)

// The first two are upstream's. What they hold that is unknown here is kept.
type (
	lockFile struct {
		Packages map[string]locked `json:"packages"`
		Rest     jsonx.Raw         `json:",embed"`
	}
	locked struct {
		Src  string    `json:"src"`
		Rev  string    `json:"rev"`
		Rest jsonx.Raw `json:",embed"`
	}
	approvalsFile struct {
		Entries map[string]approval `json:"entries"`
		Rest    jsonx.Raw           `json:",embed"`
	}
	approval struct {
		Src         string    `json:"src"`
		Permissions []string  `json:"permissions"`
		Hosts       []string  `json:"net_hosts,omitzero"`
		Providers   []string  `json:"providers,omitempty"`
		Rest        jsonx.Raw `json:",embed"`
	}
	addedFile struct {
		Packages map[string]Spec `json:"packages"`
	}
)

// The files of the config folder that say which packages load.
const (
	LockFile  = "pack-lock.json"
	AddedFile = "pack-added.json"
)

// file is a JSON file that several processes may change.
type file[T any] struct{ path, guard string }

func open[T any](s Store, path string) file[T] {
	return file[T]{path, s.Dirs.Own("pack.lock")}
}

func (s Store) lock() file[lockFile] {
	return open[lockFile](s, filepath.Join(s.Dirs.Config, LockFile))
}
func (s Store) added() file[addedFile] {
	return open[addedFile](s, filepath.Join(s.Dirs.Config, AddedFile))
}
func (s Store) approvals() file[approvalsFile] { return open[approvalsFile](s, s.Dirs.Approvals()) }

func (f file[T]) read() (content T, err error) {
	source, err := config.ReadFile(f.path)
	if err != nil || strings.TrimSpace(source.Text) == "" {
		return content, err
	}
	if err := jsonx.Unmarshal([]byte(source.Text), &content); err != nil {
		return *new(T), source.Errorf("%s", jsonx.Explain(err))
	}
	return content, nil
}

// change rewrites the file, unless it cannot be read or would stay the same.
func (f file[T]) change(edit func(*T)) error {
	return exclusively(f.guard, func() error {
		content, err := f.read()
		if err != nil {
			return err
		}
		before := jsonx.Append(nil, content)
		edit(&content)
		after := jsonx.Raw(jsonx.Append(nil, content))
		if bytes.Equal(before, after) {
			return nil
		}
		if err := after.Indent(jsontext.WithIndent("  ")); err != nil {
			return err
		}
		path := f.path
		if target, err := filepath.EvalSymlinks(path); err == nil { // Dotfiles are often links.
			path = target
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return atomicfile.Write(path, append(after, '\n'), 0o600)
	})
}

// exclusively does work while no other process or goroutine holds the lock at path.
func exclusively(path string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(work(), lock.Close())
}
