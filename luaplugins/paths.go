package luaplugins

import (
	"cmp"
	"path/filepath"
	"strings"
)

func joinPath(names ...string) (path string) {
	for _, name := range names {
		if filepath.IsAbs(name) || path == "" {
			path = name
		} else {
			path = strings.TrimSuffix(path, string(filepath.Separator)) + string(filepath.Separator) + name
		}
	}
	return path
}

func dirName(path string) *string {
	trimmed := strings.TrimRight(filepath.ToSlash(path), "/")
	if trimmed == filepath.VolumeName(path) {
		return nil
	}
	dir := path[:strings.LastIndexByte(trimmed, '/')+1]
	return new(cmp.Or(dir[:len(strings.TrimRight(filepath.ToSlash(dir), "/"))], dir))
}

func baseName(path string) *string {
	if name := filepath.Base(path); dirName(path) != nil && name != ".." {
		return &name
	}
	return nil
}

func extension(path string) *string {
	return nonEmpty(strings.TrimPrefix(filepath.Ext(strings.TrimPrefix(filepath.Base(path), ".")), "."))
}

func parents(path string) (above []string) {
	for dir := dirName(path); dir != nil && *dir != ""; dir = dirName(*dir) {
		above = append(above, *dir)
	}
	return above
}

// resolveIn makes a name absolute without cleaning it, since .. after a link leads elsewhere.
func (c *call) resolveIn(dir, name string) string {
	name = c.rt.dirs.Expand(name)
	if filepath.IsAbs(name) {
		return name
	}
	return dir + string(filepath.Separator) + name
}

func (c *call) absolute(name string) string { return filepath.Clean(c.resolveIn(c.dir(), name)) }
