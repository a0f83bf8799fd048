package tools

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"maki/internal/text"
	"maki/tools/search"
)

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"minLength=1"`
	Path    string `json:"path,omitempty" jsonschema:"description=Directory to search"`
}

func globTool() *Tool {
	return Define(Tool{Name: "glob", Kind: Searches, ReadOnly: true},
		"Find files by a glob such as src/**/*.{ts,tsx}, newest first. A pattern without / matches names at any depth. Obeys .gitignore.",
		func(env *Env, in globInput) (*Call, error) {
			dir, pattern := in.Path, in.Pattern
			if filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "../") || strings.HasPrefix(pattern, "~/") {
				// The folder that the pattern leads to is the one that must be permitted.
				base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
				dir, pattern = base, "./"+rest
				if strings.HasPrefix(base, "..") {
					dir = cmp.Or(in.Path, ".") + "/" + base
				}
			}
			filter, err := search.NewFilter(pattern)
			if err != nil {
				return nil, err
			}
			t, err := env.locate(dir)
			if err != nil {
				return nil, err
			}
			return &Call{
				View:  env.searchView("Find", in.Pattern, t),
				Needs: t.need(Read),
				Run: func(ctx context.Context, _ func(string)) (Result, error) {
					return env.glob(ctx, t, filter, search.Names(pattern))
				},
			}, nil
		})
}

func (e *Env) glob(ctx context.Context, t target, filter search.Filter, names string) (Result, error) {
	if err := e.requireDir(t); err != nil {
		return Result{}, err
	}
	tree, limits := e.tree("glob", t, NameOnly), e.limits()
	tree.Names = names
	paths, total, gaps, err := tree.Glob(ctx, filter, limits.globFiles)
	if err != nil {
		return Result{}, err
	}
	out := page{Output: limits.glob}
	for _, path := range paths {
		if !out.add(e.short(t.below(path).Abs)) {
			break
		}
	}
	if total > out.lines {
		out.note("Truncated: these are the newest %d of %d files. Narrow the pattern to see others.", out.lines, total)
	}
	return out.found(gaps, t), nil
}

func (e *Env) searchView(verb, pattern string, t target) View {
	title := verb + " " + text.Code(text.Line(pattern, 200))
	if t.name != "." {
		title += " in " + t.name
	}
	return e.view(title, Location{Path: t.Abs})
}

// tree is t as a tool may search it: without the files exposed less than least.
func (e *Env) tree(tool string, t target, least Exposure) search.Tree {
	return search.Tree{
		FS: e.Workspace, Root: t.Real, GlobalIgnore: e.GlobalIgnore,
		Withhold: func(real string) bool { return e.Exposure(tool, t.below(real)) < least },
	}
}
