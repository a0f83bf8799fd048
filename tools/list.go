package tools

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"maki/internal/text"
	"maki/tools/workspace"
)

type listInput struct {
	Path string `json:"path"`
}

func listTool() *Tool {
	return Define(Tool{Name: "list", Kind: Reads, ReadOnly: true},
		"List one directory: its folders, ending in /, then its files.",
		func(env *Env, in listInput) (*Call, error) {
			t, err := env.locate(in.Path)
			if err != nil {
				return nil, err
			}
			return &Call{
				View:  env.view("List "+t.name, Location{Path: t.Abs}),
				Needs: t.need(Read),
				Run:   func(context.Context, func(string)) (Result, error) { return env.list(t) },
			}, nil
		})
}

func (e *Env) list(t target) (Result, error) {
	if err := e.requireDir(t); err != nil {
		return Result{}, err
	}
	entries, err := e.Workspace.ReadDir(t.Real)
	if err != nil {
		return Result{}, t.fail(err)
	}
	var folders, files []string
	withheld := 0
	for _, entry := range entries {
		path := workspace.Path{Abs: filepath.Join(t.Abs, entry.Name()), Real: filepath.Join(t.Real, entry.Name())}
		switch {
		case e.Exposure("list", path) == Hidden:
			withheld++
		case entry.IsDir(), entry.Type()&fs.ModeSymlink != 0 && e.Remote() == nil && e.requireDir(target{Path: path}) == nil:
			folders = append(folders, entry.Name()+"/")
		default:
			files = append(files, entry.Name())
		}
	}
	out := page{Output: e.limits().other}
	names := slices.Concat(folders, files)
	for i, name := range names {
		if !out.add(name) {
			out.note("Truncated: %d more are not shown. Use %s to narrow them down.", len(names)-i, e.toolName("glob"))
			break
		}
	}
	if withheld > 0 {
		out.note("Permission rules hid %s.", text.Count(withheld, "name"))
	} else if len(names) == 0 {
		out.note("The directory is empty.")
	}
	return Result{Text: out.String() + t.note}, nil
}
