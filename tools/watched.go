package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"maki/tools/workspace"
)

// Watched is a file that a plugin's tool reads or writes by itself. It gets the
// care that the built-in tools take: one writer at a time, none with a stale view, and a journal.
type Watched struct {
	workspace.Path
	change
}

// Watch finds a file on this machine.
func (e *Env) Watch(name string) (*Watched, error) {
	e = e.Here()
	t, err := e.locate(name)
	if err != nil {
		return nil, err
	}
	return &Watched{t.Path, change{env: e, target: t}}, nil
}

// Guard readies the file for a plugin's tool to write. The result must be called once the tool has.
func (w *Watched) Guard(ctx context.Context) (held context.Context, done func(), err error) {
	held, unlock, err := exclusively(ctx, w.Real)
	if err != nil {
		return nil, nil, err
	}
	if err := w.Check(ctx); err != nil {
		unlock()
		return nil, nil, err
	}
	if w.env.Journal == nil {
		return held, unlock, nil
	}
	old, err := w.env.Workspace.Load(ctx, w.Path)
	r := Rewrite{Path: w.Real, Old: old.Data, Created: errors.Is(err, fs.ErrNotExist)}
	known := err == nil || r.Created
	return held, func() { // Only now is it known what the tool writes.
		defer unlock()
		now, err := w.env.Workspace.Load(context.WithoutCancel(ctx), w.Path)
		if !known || err != nil || !r.Created && bytes.Equal(now.Data, r.Old) {
			return
		}
		r.New = now.Data
		if settle, err := w.env.Journal.Rewriting(r); err == nil {
			settle(r.New, nil)
		}
	}, nil
}

// Check fails if the file has changed since the model saw it.
func (w *Watched) Check(ctx context.Context) error {
	known := w.env.known(w.Real)
	if known == "" || !w.env.Settings().Agent.StaleReadCheck {
		return nil
	}
	file, err := w.env.Workspace.Load(ctx, w.Path)
	if err == nil && !file.ByCommand() && strings.TrimPrefix(known, partly) != w.version(file.Data) {
		return w.errStale()
	}
	return nil
}

// Saw returns the file's version as it is now, for Result.Saw.
func (w *Watched) Saw(ctx context.Context) map[string]string {
	file, err := w.env.Workspace.Load(ctx, w.Path)
	if err != nil {
		return nil
	}
	return map[string]string{w.Real: w.version(file.Data)}
}

// Diff shows a change to the file. Old is nil for a new one.
func (w *Watched) Diff(old *string, updated string) *Diff {
	d := newDiff(w.Abs, w.env.Secrets.Mask(*cmp.Or(old, new(""))), w.env.Secrets.Mask(updated))
	if old == nil {
		d.Old = nil
	}
	return d
}

// Instruction is the instructions of a folder.
type Instruction struct {
	Path    string `lua:"path"`
	Content string `lua:"content"`
}

// Instructions returns those of the folders down to this one that the model has not had yet.
func (w *Watched) Instructions(ctx context.Context) (found []Instruction) {
	for _, nested := range w.env.nestedInstructions(ctx, workspace.Path{Real: filepath.Join(w.Real, "_")}) {
		if text := w.env.unseen([]folderInstructions{nested}, map[string]string{}); text != "" {
			found = append(found, Instruction{nested.dir, strings.TrimSpace(text)})
		}
	}
	return found
}
