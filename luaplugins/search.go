package luaplugins

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/pathx"
	"maki/internal/text"
	"maki/luaplugins/pack"
	"maki/tools/search"
)

// maxFound bounds a search for which no limit is given.
const maxFound = 200_000

func searchAPI() topic {
	return topic{"Searching", "These obey .gitignore, as the tools do.", []*function{
		def("fs.glob(patterns, opts?)", glob, "Absolute paths of the files that match one of the globs, by name or, with `sort = \"mtime\"`, newest first.").needs(pack.FSRead).waits(),
		def("fs.grep(regexp, opts?)", grep, "The lines that match a regular expression, by file, in groups of neighbours.").needs(pack.FSRead).waits(),
		def("fs.fuzzy_files(opts?)", fuzzyFiles, "The files whose paths best match a query.").needs(pack.FSRead).waits(),
	}}
}

// tree returns a folder to search, and how to name what is found in it as the caller would.
func (c *call) tree(name string) (_ search.Tree, shown func(string) string, err error) {
	name = cmp.Or(name, ".")
	root, err := c.reach(name, reading)
	if err == nil {
		_, err = os.Stat(root)
	}
	g, asked := c.rt.guarded(), c.absolute(name)
	withhold := func(path string) bool { return g.objection(c.o, path, reading) != "" }
	shown = func(path string) string { return filepath.Join(asked, path[len(root):]) }
	return search.Tree{FS: g.local, Root: root, Withhold: withhold}, shown, err
}

// unignored is a file system in which a walk finds no ignore rules.
type unignored struct{ search.FS }

func (unignored) Open(string) (io.ReadCloser, error) { return nil, fs.ErrNotExist }

type globOptions struct {
	Path      string `lua:"path"`
	Limit     int    `lua:"limit" min:"0"`
	GitIgnore *bool  `lua:"gitignore"`
	Sort      string `lua:"sort"`
}

func glob(c *call, patterns []string, opts globOptions) (paths []string, err error) {
	tree, shown, err := c.tree(opts.Path)
	if err != nil {
		return nil, err
	}
	filters := make([]search.Filter, len(patterns))
	for i, pattern := range patterns {
		if filters[i], err = search.NewFilter(pattern); err != nil {
			return nil, err
		}
	}
	if !valueOr(opts.GitIgnore, true) {
		tree.FS = unignored{tree.FS}
	}
	limit := min(cmp.Or(opts.Limit, maxFound), maxFound)
	filter := func(rel string, isDir bool) bool {
		return slices.ContainsFunc(filters, func(f search.Filter) bool { return f(rel, isDir) })
	}
	if opts.Sort == "mtime" {
		paths, _, _, err = tree.Glob(c.ctx, filter, limit)
	} else {
		_, err = tree.Walk(c.ctx, filter, func(path string, _ fs.DirEntry) bool {
			paths = append(paths, path)
			return len(paths) < limit
		})
	}
	return mapped(paths, shown), err
}

type grepOptions struct {
	Path    string `lua:"path"`
	Include string `lua:"include"`
	Before  int    `lua:"context_before" min:"0"`
	After   int    `lua:"context_after" min:"0"`
	Limit   int    `lua:"limit" min:"0"`
	MaxLine int    `lua:"max_line_bytes" min:"0"`
}

type (
	grepFile struct {
		Path   string      `lua:"path"`
		Groups []grepGroup `lua:"groups"`
	}
	grepGroup struct {
		Lines []grepLine `lua:"lines"`
	}
	grepLine struct {
		Number int    `lua:"line_nr"`
		Text   string `lua:"text"`
		Match  bool   `lua:"is_match"`
	}
)

func grep(c *call, expression string, opts grepOptions) (files []grepFile, err error) {
	tree, shown, treeErr := c.tree(opts.Path)
	pattern, patternErr := search.Compile(expression)
	filter, err := search.NewFilter(opts.Include)
	if err = cmp.Or(treeErr, patternErr, err); err != nil {
		return nil, err
	}
	found, err := tree.Grep(c.ctx, search.Query{
		Pattern: pattern, Filter: filter, Before: min(opts.Before, 1000), After: min(opts.After, 1000), Limit: min(cmp.Or(opts.Limit, 100), maxFound),
		Show: func(line []byte) string {
			return strings.ToValidUTF8(strings.TrimSuffix(string(text.Head(line, cmp.Or(opts.MaxLine, 500))), "\r"), "\uFFFD")
		},
	})
	for _, f := range found.Files {
		file := grepFile{Path: shown(f.Path)}
		for i, line := range f.Lines {
			if i == 0 || line.Number != f.Lines[i-1].Number+1 || opts.Before+opts.After == 0 {
				file.Groups = append(file.Groups, grepGroup{})
			}
			group := &file.Groups[len(file.Groups)-1]
			group.Lines = append(group.Lines, grepLine(line))
		}
		files = append(files, file)
	}
	return files, err
}

type fuzzyFileOptions struct {
	Query      string `lua:"query"`
	Limit      int    `lua:"limit" min:"0"`
	Path       string `lua:"path"`
	Highlights bool   `lua:"highlights"`
}

type fuzzyFile struct {
	Path       string  `lua:"path"`
	Highlights [][]int `lua:"highlights,omitzero"`
}

type fuzzyFound struct {
	Root      string      `lua:"root"`
	Complete  bool        `lua:"complete"`
	Crashed   bool        `lua:"crashed"`
	Truncated bool        `lua:"truncated"`
	Items     []fuzzyFile `lua:"items"`
}

func fuzzyFiles(c *call, opts fuzzyFileOptions) (fuzzyFound, error) {
	paths, err := glob(c, []string{""}, globOptions{Path: opts.Path})
	found := fuzzyFound{Root: c.absolute(opts.Path), Complete: true, Truncated: len(paths) == maxFound}
	names := mapped(paths, func(path string) string { return filepath.ToSlash(pathx.Short(found.Root, path)) })
	for _, m := range fuzzyList(opts.Query, names, fuzzyOptions{cmp.Or(opts.Limit, 20)}) {
		if !opts.Highlights {
			m.Ranges = nil
		}
		found.Items = append(found.Items, fuzzyFile{m.Text, m.Ranges})
	}
	return found, err
}
