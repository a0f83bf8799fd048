package tools

import (
	"context"
	"errors"
	"fmt"

	"maki/internal/config"
	"maki/internal/pathx"
	"maki/tools/outline"
)

type indexInput struct {
	Path string `json:"path"`
}

func indexTool() *Tool {
	return Define(Tool{Name: "index", Kind: Reads, ReadOnly: true},
		"Outline a source or Markdown file, with the line range of each definition, or show a directory's structure. Use it before reading a large file.",
		func(env *Env, in indexInput) (*Call, error) {
			t, err := env.locate(in.Path)
			if err != nil {
				return nil, err
			}
			return &Call{
				View:  env.view("Index "+t.name, Location{Path: t.Abs}),
				Needs: t.need(Read),
				Run: func(ctx context.Context, _ func(string)) (Result, error) {
					return env.index(ctx, t, env.limits().other)
				},
			}, nil
		})
}

// Index is the index tool for the user, who needs no permission.
func (e *Env) Index(ctx context.Context, name string, limit config.Output) (string, error) {
	t, err := e.locate(name)
	if err != nil {
		return "", err
	}
	result, err := e.index(ctx, t, limit)
	return result.Text, err
}

func (e *Env) index(ctx context.Context, t target, limit config.Output) (Result, error) {
	info, err := e.Workspace.Stat(t.Real)
	if err != nil {
		return Result{}, t.fail(err)
	}
	out := &page{Output: limit}
	if info.IsDir() {
		files, gaps, err := e.tree("index", t, NameOnly).Files(ctx)
		if err != nil {
			return Result{}, err
		}
		for i, file := range files {
			files[i] = pathx.Short(t.Real, file)
		}
		out.addAll(outline.Folder(files))
		return out.found(gaps, t), nil
	}
	if most := e.Settings().Plugins.Index.MaxFileMB; (info.Size()-1)>>20 >= int64(most) {
		return Result{}, fmt.Errorf("%s has %d bytes, more than the %d MiB of max_file_size_mb; search it, or read it in parts", t.name, info.Size(), most)
	}
	file, err := e.Workspace.Load(ctx, t.Path)
	if err == nil {
		err = requireText(file.Data)
	}
	if err != nil {
		return Result{}, t.fail(err)
	}
	items, err := outline.Of(t.Abs, e.Secrets.MaskBytes(file.Data), limit.MaxBytes)
	if errors.Is(err, outline.ErrUnsupported) {
		return Result{}, fmt.Errorf("%s %w; use %s", t.name, err, e.toolName("read"))
	}
	out.addAll(items)
	return Result{Text: out.String() + t.note}, err
}
