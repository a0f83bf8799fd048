package tools

import (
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
// the working directory, ready for a prompt.
func (e *Env) Instructions() string {
	var out strings.Builder
	for _, dir := range folders(e.ProjectRoot, e.Dir.Real) {
		out.WriteString(e.instructionsIn(dir))
	}
	return out.String()
}

// nestedInstructions returns the instructions of the folders between the
// working directory and a file that the model has not had yet, and adds them to saw.
func (e *Env) nestedInstructions(file workspace.Path, saw map[string]string) string {
	var out strings.Builder
	for _, dir := range folders(e.Dir.Real, filepath.Dir(file.Real)) {
		if dir == e.Dir.Real {
			continue
		}
		if found := e.instructionsIn(dir); found != "" {
			key, version := instructionsKey+dir, contentVersion([]byte(found))
			if saw[key] = version; e.claim(key, version) {
				out.WriteString(found)
			}
		}
	}
	return out.String()
}

// folders returns top, then each folder down to bottom.
func folders(top, bottom string) (dirs []string) {
	for dir := bottom; pathx.Within(top, dir); dir = filepath.Dir(dir) {
		if dirs = append(dirs, dir); dir == top {
			break
		}
	}
	slices.Reverse(dirs)
	return dirs
}

func (e *Env) instructionsIn(dir string) string {
	first := ""
	for _, name := range instructionNames {
		if first = e.instructionFile(filepath.Join(dir, name)); first != "" {
			break
		}
	}
	return first + e.instructionFile(filepath.Join(dir, localInstructions))
}

func (e *Env) instructionFile(name string) string {
	if info, err := e.Workspace.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	// A cloned project could link its AGENTS.md to one of the user's secrets.
	path, err := e.Workspace.Resolve(e.Dir.Abs, name)
	if err != nil {
		return ""
	}
	if exposure := e.Exposure("read", path); exposure < Foreign || exposure == Foreign && !pathx.Within(e.ProjectRoot, path.Real) {
		return ""
	}
	file, err := e.Workspace.Open(path.Real)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 2*maxInstructions+4)) // What could be read is better than nothing.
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
