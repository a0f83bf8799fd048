package search

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// NewFilter returns the Filter of a glob. One without a slash matches names at
// any depth, a leading ! inverts it, and an empty one matches everything.
func NewFilter(glob string) (Filter, error) {
	pattern, inverted := strings.CutPrefix(glob, "!")
	byName := !strings.Contains(pattern, "/")
	if strings.Contains(pattern, ",") && !strings.Contains(pattern, "{") { // A list, unless a name has a comma.
		pattern = "{" + pattern + "," + strings.ReplaceAll(pattern, ",", `\,`) + "}"
	}
	pattern = strings.TrimPrefix(pattern, "./")
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%q is not a valid glob: a [ or { is not closed", glob)
	}
	if name, ok := strings.CutPrefix(pattern, "**/"); ok && !strings.Contains(name, "/") {
		pattern, byName = name, true
	}
	// Each segment up to the first that may cross a slash narrows the folders.
	var steps []string
	open := byName || inverted
	for segment := range strings.SplitSeq(pattern, "/") {
		if open = open || strings.Contains(segment, "**") || strings.Count(segment, "{") != strings.Count(segment, "}"); open {
			break
		}
		steps = append(steps, segment)
	}
	return func(rel string, isDir bool) bool {
		switch depth := strings.Count(rel, "/"); {
		case pattern == "":
			return true
		case isDir && depth < len(steps):
			return (open || depth < len(steps)-1) && match(steps[depth], path.Base(rel))
		case isDir:
			return open
		case byName:
			rel = path.Base(rel)
		}
		return match(pattern, rel) != inverted
	}, nil
}

// match also takes brackets as they stand, since web projects have folders such as [id].
func match(pattern, name string) bool {
	return doublestar.MatchUnvalidated(pattern, name) ||
		strings.Contains(name, "[") && doublestar.MatchUnvalidated(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern), name)
}

// Glob returns the newest files that filter accepts, and how many it accepts in all.
func (t Tree) Glob(ctx context.Context, filter Filter, limit int) (paths []string, total int, gaps Gaps, err error) {
	type found struct {
		path     string
		modified int64
	}
	var newest []found
	trim := func() {
		slices.SortStableFunc(newest, func(a, b found) int { return cmp.Compare(b.modified, a.modified) })
		newest = newest[:min(len(newest), limit)]
	}
	gaps, err = t.Walk(ctx, filter, func(path string, entry fs.DirEntry) bool {
		if info, err := entry.Info(); err == nil {
			total++
			if newest = append(newest, found{path, info.ModTime().UnixNano()}); len(newest) > 8*limit {
				trim()
			}
		}
		return true
	})
	trim()
	for _, f := range newest {
		paths = append(paths, f.path)
	}
	return paths, total, gaps, err
}
