package tools

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/pathx"
	"maki/internal/text"
	"maki/tools/workspace"
)

// instructionNames are the files of which each folder gives its first.
var instructionNames = []string{
	"AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md", "COPILOT.md", ".cursorrules",
	".windsurfrules", ".clinerules", "CONVENTIONS.md", "GEMINI.md", "CODING_AGENT.md",
}

const (
	instructionsKey   = "instructions:" // Before a folder, among the versions that the model knows.
	localInstructions = "AGENTS.local.md"
	maxInstructions   = 128 << 10 // Of one file.
)

// Instructions returns the instruction files from the project's root down to
// the working directory, ready for a prompt. It does not connect to a host:
// while that is out of reach, they stay as they were.
func (e *Env) Instructions(ctx context.Context) string {
	var out strings.Builder
	reachable := func() bool { return e.Remote() == nil || e.Remote().Connected() && ctx.Err() == nil }
	if reachable() {
		for _, dir := range folders(e.ProjectRoot, e.Dir.Real) {
			out.WriteString(e.instructionsIn(ctx, dir))
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if reachable() {
		e.instructions = out.String()
	}
	return e.instructions
}

type folderInstructions struct{ dir, text string }

// nestedInstructions returns the instructions of the folders between the working directory and a file.
func (e *Env) nestedInstructions(ctx context.Context, file workspace.Path) []folderInstructions {
	dirs := folders(e.Dir.Real, filepath.Dir(file.Real))
	nested := make([]folderInstructions, max(0, len(dirs)-1))
	e.overlap(len(nested), func(i int) { nested[i] = folderInstructions{dirs[i+1], e.instructionsIn(ctx, dirs[i+1])} })
	return nested
}

// unseen returns those that the model has not had yet, and adds them to saw.
func (e *Env) unseen(nested []folderInstructions, saw map[string]string) string {
	var out strings.Builder
	for _, found := range nested {
		if found.text != "" {
			key, version := instructionsKey+found.dir, contentVersion([]byte(found.text))
			saw[key] = version
			if e.claim(key, version) {
				out.WriteString(found.text)
			}
		}
	}
	return out.String()
}

// folders returns top, then each folder down to bottom.
func folders(top, bottom string) (dirs []string) {
	for dir := bottom; pathx.Within(top, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if dir == top {
			break
		}
	}
	slices.Reverse(dirs)
	return dirs
}

func (e *Env) instructionsIn(ctx context.Context, dir string) (found string) {
	names := append(slices.Clip(instructionNames), localInstructions)
	sizes, texts := make([]int64, len(names)), make([]string, len(names))
	// Each name gets a stat and, beside it, a read if the file is known from before. That saves a round trip.
	e.overlap(2*len(names), func(n int) {
		i := n / 2
		file := filepath.Join(dir, names[i])
		if n%2 == 0 {
			if info, err := e.Workspace.Stat(file); err == nil && info.Mode().IsRegular() {
				sizes[i] = info.Size()
			}
		} else if size, ok := e.instructionSizes.Load(file); ok && e.Remote() != nil { // It is likely still there.
			texts[i] = e.instructionFile(ctx, file, size.(int64))
		}
	})
	for i, name := range names {
		if file := filepath.Join(dir, name); sizes[i] > 0 && (found == "" || name == localInstructions) {
			e.instructionSizes.Store(file, sizes[i])
			if texts[i] == "" {
				texts[i] = e.instructionFile(ctx, file, sizes[i])
			}
			found += texts[i]
		}
	}
	return found
}

func (e *Env) instructionFile(ctx context.Context, name string, size int64) string {
	const most = 2*maxInstructions + 4 // In UTF-16.
	// A cloned project could link its AGENTS.md to one of the user's secrets.
	path, err := e.ResolveAbs(name)
	if err != nil {
		return ""
	}
	if exposure := e.Exposure("read", path); exposure < Foreign || exposure == Foreign && !pathx.Within(e.ProjectRoot, path.Real) {
		return ""
	}
	var data []byte // What could be read is better than nothing.
	if e.Remote() != nil {
		name = e.short(name)
	}
	if e.Remote() != nil && size <= most { // Load takes fewer round trips, but here it would ask the editor.
		file, _ := e.Workspace.Load(ctx, path)
		data = file.Data
	} else if file, err := e.Workspace.Open(path.Real); err == nil {
		defer file.Close()
		data, _ = io.ReadAll(io.LimitReader(file, most))
	}
	return FormatInstructions(name, e.Secrets.Mask(text.Decode(data)))
}

// FormatInstructions sets an instruction file's text apart for a prompt.
func FormatInstructions(path, body string) string {
	if body = strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n")); body == "" {
		return ""
	}
	if len(body) > maxInstructions {
		body = text.Head(body, maxInstructions) + "\n[Truncated: read the file for the rest.]"
	}
	return fmt.Sprintf("\n\nInstructions from %q:\n%s", path, text.Fence(body))
}

// IsInstructionFile reports whether a file is named as one that instructs the model.
func IsInstructionFile(name string) bool {
	return name == localInstructions || slices.ContainsFunc(instructionNames, func(known string) bool { return name == known || name == filepath.Base(known) })
}
