// Package pathx answers questions about cleaned, absolute paths.
//
// It may import no other package of Maki.
package pathx

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Within reports whether path is dir or lies below it, by whole segments.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// InGit reports whether a path is, or lies in, a .git folder, in any case.
func InGit(path string) bool {
	return slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(path)), "/"), ".git")
}

// Short returns path relative to dir if it lies below it, else unchanged.
func Short(dir, path string) string {
	switch {
	case path == dir:
		return "."
	case Within(dir, path):
		return strings.TrimLeft(path[len(dir):], string(os.PathSeparator))
	}
	return path
}
