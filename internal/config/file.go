package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"maki/internal/text"
)

// maxFileSize bounds a configuration file.
const maxFileSize = 4 << 20

// File is a configuration file as it was when read. A missing one is empty.
type File struct {
	Path string
	Text string
}

// Error is a fault in something that the user configured.
type Error struct {
	Source string // A file's path, or a flag.
	Line   int
	Err    error
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("%s:%d: %v", e.Source, e.Line, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Source, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an Error about f.
func (f File) Errorf(format string, args ...any) error {
	return &Error{Source: f.Path, Err: fmt.Errorf(format, args...)}
}

// ReadFile reads a configuration file.
func ReadFile(path string) (File, error) {
	f := File{Path: path}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return f, nil
	case err != nil:
		return f, err
	case !info.Mode().IsRegular():
		return f, f.Errorf("not a regular file")
	case info.Size() > maxFileSize:
		return f, f.Errorf("larger than %d MiB", maxFileSize>>20)
	}
	data, err := os.ReadFile(path)
	f.Text = text.Decode(data)
	return f, err
}

// DecodeTOML decodes f into v, and refuses keys that v has no place for.
func (f File) DecodeTOML(v any) error {
	if f.Text == "" {
		return nil
	}
	err := toml.NewDecoder(strings.NewReader(f.Text)).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return &Error{f.Path, line, fmt.Errorf("unknown key %q", strings.Join(unknown.Errors[0].Key(), "."))}
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		cause := strings.TrimPrefix(bad.Error(), "toml: ")
		if strings.HasPrefix(cause, "cannot decode") || strings.HasPrefix(cause, "cannot store") { // The rest names Go's types.
			cause = fmt.Sprintf("%q has the wrong type of value", strings.Join(bad.Key(), "."))
		}
		return &Error{f.Path, line, errors.New(cause)}
	}
	if err != nil {
		return f.Errorf("%s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	return nil
}
