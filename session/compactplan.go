package session

import (
	"maki/internal/jsonx"
	"maki/session/compact"
)

// CompactionReason is what calls for a compaction.
type CompactionReason string

// Only one for an overflow cannot be skipped.
const (
	Automatic CompactionReason = "auto"
	Overflow  CompactionReason = "overflow"
	Manual    CompactionReason = "manual"
)

// CompactionPlan is a compaction that is about to begin.
type CompactionPlan struct {
	Reason          CompactionReason
	Context, Usable int    // In tokens.
	Asked           string // What the user wrote after /compact.

	// A filter may change these.
	Skip     bool
	Guidance string // For whoever writes the summary.
	After    string // For the model, after the summary.
}

// OldResult is a tool result that a compaction may shrink.
type OldResult struct {
	Tool, Text string
	Input      jsonx.Raw
	Collapse   bool

	id string
}

func (s *Session) compactionLimit(window int) int {
	return compact.Limit(window, s.Settings().Agent.CompactionBuffer.Of(window))
}

func (t *turn) planCompaction(reason CompactionReason, size int, asked string) {
	agent := t.Settings().Agent
	t.plan = CompactionPlan{
		Reason: reason, Context: size, Usable: t.compactionLimit(t.model.Window), Asked: asked,
		Guidance: join("\n", agent.CompactionInstructions, asked), After: agent.AfterCompaction,
	}
	for _, f := range t.features() {
		if f.Compact != nil {
			f.Compact(t.ctx, &t.plan)
		}
	}
	t.plan.Skip = t.plan.Skip && reason != Overflow
	t.plan.Guidance, t.plan.After = t.host.Secrets.Mask(t.plan.Guidance), t.host.Secrets.Mask(t.plan.After)
}
