package tools

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"

	"maki/tools/workspace"
)

// change is a call that rewrites one file. Write, edit and multiedit differ
// only in how they make the new content of the old.
type change struct {
	env *Env
	target
	creates  bool // The file need not exist.
	replaces bool // Its old content is discarded.
	apply    func(old string) (updated, message string, err error)

	previewed string // The version whose diff the user approved.
}

// draft is a change that has been worked out but not saved.
type draft struct {
	version, updated, message string
	old                       []byte
	diff                      *Diff
	partlySeen                bool // A command has changed the file since the model read it.
}

func (c *change) call(verb string) *Call {
	return &Call{
		View:    c.env.view(verb+" "+c.name, Location{Path: c.Abs}),
		Needs:   c.need(Write),
		Preview: c.preview,
		Run:     c.run,
	}
}

func (c *change) preview(ctx context.Context) (*Diff, error) {
	d, err := c.draft(ctx)
	if err != nil && c.env.Exposure("read", c.Path) != Open {
		return nil, nil // Before permission, even "not found" would tell what the file holds.
	}
	c.previewed = d.version
	return d.diff, err
}

func (c *change) run(ctx context.Context, _ func(string)) (Result, error) {
	ctx, unlock, err := exclusively(ctx, c.Real) // Subagents work side by side.
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	d, err := c.draft(ctx)
	if err != nil {
		return Result{}, err
	}
	if c.previewed != "" && c.previewed != d.version {
		return Result{}, fmt.Errorf("%s was modified while the user was being asked; read it again first", c.name)
	}
	saved, err := c.env.save(ctx, c.Path, Rewrite{Old: d.old, New: []byte(d.updated), Created: d.diff.Old == nil})
	if err != nil {
		return Result{}, c.fail(err)
	}
	if string(saved) != d.updated {
		d.message += "\n[The editor reformatted the file on saving.]"
	}
	version := c.version(saved)
	if d.partlySeen {
		version = partly + version
	}
	return Result{Text: d.message + c.note, Diff: d.diff, Saw: map[string]string{c.Real: version}}, nil
}

// partly marks a version that the model may edit, but has not seen enough of to replace.
const partly = "~"

func (c *change) draft(ctx context.Context) (d draft, err error) {
	var file workspace.File
	// Editors log an error if asked for a file that is plainly about to be created.
	if c.replaces && c.env.known(c.Real) == "" {
		_, err = c.env.Workspace.Stat(c.Real)
	}
	if err == nil {
		file, err = c.env.Workspace.Load(ctx, c.Path)
	}
	missing := errors.Is(err, fs.ErrNotExist)
	if err == nil && !c.replaces {
		err = requireText(file.Data)
	}
	if err != nil && (!missing || !c.creates) {
		return draft{}, c.fail(err)
	}
	d.version = "missing"
	if !missing {
		d.version = c.version(file.Data)
		// An edit keeps what the model's own command changed; a write would undo it.
		known := c.env.known(c.Real)
		d.partlySeen = known != "" && known != d.version && c.env.Settings().Agent.StaleReadCheck
		if d.partlySeen && (c.replaces || known != partly+d.version && !file.ByCommand()) {
			return draft{}, c.errStale()
		}
	}
	old := string(file.Data)
	d.old = file.Data
	if d.updated, d.message, err = c.apply(old); err != nil {
		return draft{}, c.fail(err)
	}
	if len(d.updated) > workspace.MaxFileSize {
		return draft{}, c.fail(workspace.ErrTooLarge)
	}
	if mask := c.env.Secrets.AddedMask(old, d.updated); mask != "" {
		return draft{}, fmt.Errorf("%s stands for a secret that is hidden from you, and writing it to %s would destroy the real value; "+
			"use %s on the text around it", mask, c.name, c.env.toolName("edit"))
	}
	d.diff = newDiff(c.Abs, c.env.Secrets.Mask(old), c.env.Secrets.Mask(d.updated))
	if missing {
		d.diff.Old = nil
	}
	return d, nil
}

func (c *change) errStale() error {
	return fmt.Errorf("%s has been modified since you last read it; read it again first", c.name)
}

// version identifies a file's content. A large file, which read never loads
// whole, goes by its size and time.
func (c *change) version(data []byte) string {
	if len(data) > maxWholeRead {
		if info, err := c.env.Workspace.Stat(c.Real); err == nil {
			return statVersion(info)
		}
	}
	return contentVersion(data)
}

func contentVersion(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

func statVersion(info fs.FileInfo) string {
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}
