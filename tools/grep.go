package tools

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"maki/internal/text"
	"maki/tools/search"
	"maki/tools/workspace"
)

type grepInput struct {
	Pattern string `json:"pattern" jsonschema:"minLength=1"`
	Path    string `json:"path,omitempty" jsonschema:"description=Directory or file to search"`
	Include string `json:"include,omitempty" jsonschema:"description=Only files that match this glob"`
	Before  int    `json:"context_before,omitempty" jsonschema:"minimum=0"`
	After   int    `json:"context_after,omitempty" jsonschema:"minimum=0"`
	Limit   int    `json:"limit,omitempty" jsonschema:"minimum=0,description=Most matches; default {matches}"`
}

// The most that a call may ask for, unless the settings give more.
const maxMatches, maxContext = 1000, 1000

func grepTool() *Tool {
	return Define(Tool{Name: "grep", Kind: Searches, ReadOnly: true},
		"Search the lines of files for a regular expression (RE2 syntax; prefix (?i) to ignore case). Obeys .gitignore.",
		func(env *Env, in grepInput) (*Call, error) {
			limits := env.limits()
			q := search.Query{
				Before: min(in.Before, maxContext), After: min(in.After, maxContext),
				Limit: min(cmp.Or(in.Limit, limits.grepMatches), max(maxMatches, limits.grepMatches)),
			}
			var err error
			if q.Pattern, err = search.Compile(in.Pattern); err != nil {
				return nil, fmt.Errorf("invalid parameter 'pattern': %w; escape literal punctuation with a backslash", err)
			}
			if q.Filter, err = search.NewFilter(in.Include); err != nil {
				return nil, fmt.Errorf("invalid parameter 'include': %w", err)
			}
			q.Show = func(line []byte) string { return excerpt(env.Secrets.MaskBytes(line), q.Pattern, limits.grepLine) }
			t, err := env.locate(in.Path)
			if err != nil {
				return nil, err
			}
			return &Call{
				View:  env.searchView("Search for", in.Pattern, t),
				Needs: t.need(Read),
				Run: func(ctx context.Context, _ func(string)) (Result, error) {
					return env.grep(ctx, t, q, search.Names(in.Include))
				},
			}, nil
		})
}

// excerpt returns a line, or the part of a long one around its first match.
func excerpt(line []byte, pattern *search.Pattern, most int) string {
	before, after := "", ""
	if len(line) > most {
		after = fmt.Sprintf("… [line truncated: it has %d bytes]", len(line))
		if at := pattern.FindIndex(line); at != nil && at[1] > most && at[0] > most/4 {
			before, line = "…", text.Tail(line, len(line)-at[0]+most/4)
		}
		line = text.Head(line, most)
	}
	return before + strings.ToValidUTF8(string(line), "\uFFFD") + after
}

func (e *Env) grep(ctx context.Context, t target, q search.Query, names string) (Result, error) {
	info, err := e.Workspace.Stat(t.Real)
	if err == nil && !info.IsDir() {
		if err = workspace.Regular(info); err == nil {
			err = e.requireTextFile(t)
		}
	}
	if err != nil {
		return Result{}, t.fail(err)
	}
	tree := e.tree("grep", t, Foreign)
	tree.Names = names
	found, err := tree.Grep(ctx, q)
	if err != nil {
		return Result{}, err
	}
	out := page{Output: e.limits().grep}
	if !e.addMatches(&out, t, found.Files) {
		out.note("Truncated: the output is too long. Narrow the pattern, path or include.")
	} else if found.More {
		out.note("Truncated at the limit of %d matches; there are more. Narrow the search or raise limit.", q.Limit)
	}
	return out.found(found.Gaps, t), nil
}

func (e *Env) requireTextFile(t target) error {
	file, err := e.Workspace.Open(t.Real)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 8<<10))
	return cmp.Or(err, requireText(head))
}

func (e *Env) addMatches(out *page, t target, files []search.Matches) (all bool) {
	for _, file := range files {
		if !out.add(e.short(t.below(file.Path).Abs), ":") {
			return false
		}
		for _, line := range file.Lines {
			mark := "- "
			if line.Match {
				mark = ": "
			}
			if !out.add("  ", strconv.Itoa(line.Number), mark, line.Text) {
				return false
			}
		}
	}
	return true
}
