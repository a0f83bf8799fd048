package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"maki/internal/pathx"
	"maki/tools/workspace"
)

// target is a file that a call names.
type target struct {
	workspace.Path
	name string // Short, for messages.
	note string // For the model, if the name had to be interpreted.
}

func (t target) need(a Action) []Need { return []Need{{Action: a, Path: t.Path}} }

// fail words an error about the file, without the system call's name.
func (t target) fail(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist", t.name)
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", t.name, err)
}

// locate resolves a name. Models retype names in plain form, so if there is no
// such file, the single one whose name is equivalent is taken.
func (e *Env) locate(name string) (target, error) {
	path, err := e.Workspace.Resolve(e.Dir.Abs, name)
	if err != nil {
		return target{}, err
	}
	t := target{Path: path}
	if twin := e.equivalent(path.Abs); twin != path.Abs {
		if t.Path, err = e.ResolveAbs(twin); err != nil {
			return target{}, err
		}
		t.note = fmt.Sprintf("\n[Note: on disk, the name is spelled %+q.]", e.short(twin))
	}
	t.name = e.short(t.Abs)
	return t, nil
}

// ResolveAbs finds a file that is known by its absolute path, which not every workspace takes.
func (e *Env) ResolveAbs(path string) (workspace.Path, error) {
	return e.Workspace.Resolve(filepath.Dir(path), "."+string(filepath.Separator)+filepath.Base(path))
}

func (e *Env) short(path string) string {
	return pathx.Short(e.Dir.Real, pathx.Short(e.Dir.Abs, path))
}

func (e *Env) equivalent(path string) string {
	if !strings.ContainsFunc(e.short(path), func(r rune) bool { return r == ' ' || r > unicode.MaxASCII }) {
		return path
	}
	if _, err := e.Workspace.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	dir, name := e.equivalent(filepath.Dir(path)), filepath.Base(path)
	entries, _ := e.Workspace.ReadDir(dir)
	var twins []string
	for _, entry := range entries {
		if plainName(entry.Name()) == plainName(name) {
			twins = append(twins, entry.Name())
		}
	}
	if len(twins) == 1 {
		name = twins[0]
	}
	return filepath.Join(dir, name)
}

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, norm.NFC.String(name))
}

func (e *Env) requireDir(t target) error {
	info, err := e.Workspace.Stat(t.Real)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	if err != nil {
		return t.fail(err)
	}
	return nil
}

// below names a file that a search of t found.
func (t target) below(real string) workspace.Path {
	if t.Abs == t.Real {
		return workspace.Path{Abs: real, Real: real}
	}
	return workspace.Path{Abs: filepath.Join(t.Abs, real[len(t.Real):]), Real: real}
}
