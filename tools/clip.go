package tools

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/tools/output"
)

// Clip fits text from outside to a tool's limits, or else the session's. Of a
// longer one it keeps the head and tail, and says which file has it all.
func (e *Env) Clip(text string, limit config.Output) string {
	limit = limit.Over(e.Settings().Agent.Output)
	keeper := output.Keeper{MaxBytes: limit.MaxBytes, MaxLines: limit.MaxLines}
	text = e.Secrets.Mask(text)
	if len(text) <= keeper.MaxBytes && strings.Count(text, "\n") <= keeper.MaxLines {
		return text
	}
	spill, release := e.claimSpill()
	defer release(true)
	keeper.SpillPath = spill
	keeper.Add([]byte(strings.ToValidUTF8(text, "\uFFFD")))
	return keeper.Finish()
}

// claimSpill returns a file for long output that no other running command has.
func (e *Env) claimSpill() (path string, release func(used bool)) {
	if e.SpillDir == "" || e.Remote() != nil { // From there, the model could not read it.
		return "", func(bool) {}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	n := 1 + e.spills%keptSpills
	for slices.Contains(e.spilling, n) {
		n += keptSpills
	}
	e.spilling = append(e.spilling, n)
	return filepath.Join(e.SpillDir, fmt.Sprintf("%d.log", n)), func(used bool) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.spilling = slices.DeleteFunc(e.spilling, func(other int) bool { return other == n })
		if used {
			e.spills++
		}
	}
}
