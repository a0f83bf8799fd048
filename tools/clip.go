package tools

import (
	"cmp"
	"strings"

	"maki/internal/config"
	"maki/tools/output"
)

// Clip fits text from outside to a tool's limits, or else the session's. Of a
// longer one it keeps the head and tail, and says which file has it all.
func (e *Env) Clip(text string, limit config.Output) string {
	wider := e.Settings().Agent.Output
	keeper := output.Keeper{MaxBytes: cmp.Or(limit.MaxBytes, wider.MaxBytes), MaxLines: cmp.Or(limit.MaxLines, wider.MaxLines)}
	if text = e.Secrets.Mask(text); len(text) <= keeper.MaxBytes && strings.Count(text, "\n") <= keeper.MaxLines {
		return text
	}
	spill, release := e.claimSpill()
	defer release(true)
	keeper.SpillPath = spill
	keeper.Add([]byte(strings.ToValidUTF8(text, "\uFFFD")))
	return keeper.Finish()
}
