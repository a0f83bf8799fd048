// Package search finds files and lines in a tree, obeying .gitignore.
//
// It may import internal.
package search

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/text"
)

// FS is the part of a workspace that a search needs.
type FS interface {
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Opener
}

// Opener opens files.
type Opener interface {
	Open(path string) (io.ReadCloser, error)
}

// Tree is a folder to search.
type Tree struct {
	FS   FS
	Root string
	// GlobalIgnore is the path of git's ignore file for all of the user's projects. It is on this machine.
	GlobalIgnore string
	// Names, if set, is what the function Names makes of the glob that filters the walk.
	Names string
	// Withhold, if set, tells the files that must be passed over.
	Withhold func(path string) bool
}

// Gaps counts what a search passed over.
type Gaps struct {
	Ignored    int // Files and folders that ignore rules hid.
	Withheld   int
	Unreadable int
}

// Filter narrows a walk. It gets slash-separated paths from the root.
type Filter func(rel string, isDir bool) bool

// Everything is the Filter that narrows nothing.
func Everything(string, bool) bool { return true }

// ignoreNames are read in each folder. A later one overrides an earlier.
var ignoreNames = []string{".gitignore", ".ignore"}

type walker struct {
	Tree
	ctx    context.Context
	base   int // The length of the root, with its slash.
	filter Filter
	visit  func(path string, entry fs.DirEntry) (more bool)
	gaps   *Gaps
}

// Walk visits the files that filter accepts, in sorted order. It follows no
// links, and never enters .git. The root is walked even if it is ignored.
func (t Tree) Walk(ctx context.Context, filter Filter, visit func(path string, entry fs.DirEntry) (more bool)) (gaps Gaps, err error) {
	if t, _, err = t.survey(ctx, Want{Times: true}); err != nil {
		return gaps, err
	}
	t.walk(ctx, filter, &gaps, visit)
	return gaps, ctx.Err()
}

// Files returns the paths that Walk would visit, given no filter.
func (t Tree) Files(ctx context.Context) (paths []string, gaps Gaps, err error) {
	if t, _, err = t.survey(ctx, Want{}); err != nil {
		return nil, gaps, err
	}
	t.walk(ctx, Everything, &gaps, func(path string, _ fs.DirEntry) bool {
		paths = append(paths, path)
		return true
	})
	return paths, gaps, ctx.Err()
}

// walk adds to gaps as it goes.
func (t Tree) walk(ctx context.Context, filter Filter, gaps *Gaps, visit func(path string, entry fs.DirEntry) (more bool)) {
	root := filepath.ToSlash(t.Root)
	w := &walker{Tree: t, ctx: ctx, base: len(strings.TrimSuffix(root, "/")) + 1, filter: filter, visit: visit, gaps: gaps}
	w.walk(root, w.inherited(root))
}

// inherited returns the rules that reach root from the checkout around it.
func (w *walker) inherited(root string) (rules *ignoreFile) {
	var above []string
	top := root
	for {
		if _, err := w.FS.Stat(path.Join(top, ".git")); err == nil {
			break
		}
		if path.Dir(top) == top {
			top, above = root, nil
			break
		}
		top = path.Dir(top)
		above = append(above, top)
	}
	global, _ := os.ReadFile(w.GlobalIgnore) // An unreadable file ignores nothing.
	rules = rules.with(top, text.Decode(global)).with(top, w.read(path.Join(top, ".git/info/exclude")))
	for i, dir := range slices.Backward(above) {
		for _, name := range ignoreNames {
			rules = rules.with(dir, w.read(path.Join(dir, name)))
		}
		below := root
		if i > 0 {
			below = above[i-1]
		}
		if rules.ignores(below, true) {
			rules = nil // Whoever names an ignored folder wants what is in it.
		}
	}
	return rules
}

func (w *walker) read(file string) string {
	const maxSize = 4 << 20
	in, err := w.FS.Open(filepath.FromSlash(file))
	if err != nil {
		return ""
	}
	defer in.Close()
	data, _ := io.ReadAll(io.LimitReader(in, maxSize)) // An unreadable file ignores nothing.
	return text.Decode(data)
}

func (w *walker) walk(dir string, rules *ignoreFile) (more bool) {
	entries, err := w.FS.ReadDir(filepath.FromSlash(dir))
	if err != nil {
		w.gaps.Unreadable++
	}
	dir = strings.TrimSuffix(dir, "/") + "/"
	for _, entry := range entries {
		if name := entry.Name(); name == ".git" && len(dir) > w.base {
			rules = nil // Another checkout, with rules of its own.
		} else if slices.Contains(ignoreNames, name) && entry.Type().IsRegular() {
			rules = rules.with(dir, w.read(dir+name))
		}
	}
	for _, entry := range entries {
		file, isDir := dir+entry.Name(), entry.IsDir()
		switch {
		case entry.Name() == ".git", !w.filter(file[w.base:], isDir):
		case rules.ignores(file, isDir):
			w.gaps.Ignored++
		case isDir:
			if !w.walk(file, rules) {
				return false
			}
		case w.Withhold != nil && w.Withhold(filepath.FromSlash(file)):
			w.gaps.Withheld++
		case !w.visit(filepath.FromSlash(file), entry):
			return false
		}
	}
	return w.ctx.Err() == nil
}
