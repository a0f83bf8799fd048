package session

import (
	"slices"

	"maki/internal/jsonx"
	"maki/providers"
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

// collapse shrinks the tool results before the last spare messages, or those that the features choose.
func (r room) collapse(spare int) error {
	var results []OldResult
	messages, inputs := r.state.conversation.Messages(), map[string]providers.Part{}
	for i, m := range messages {
		for _, p := range m.Parts {
			switch p.Kind {
			case providers.CallPart:
				inputs[p.CallID] = p
			case providers.ResultPart:
				results = append(results, OldResult{p.Name, p.Text, inputs[p.CallID].Input(), i < len(messages)-spare, p.CallID})
			}
		}
	}
	planned := slices.Clone(results)
	for _, f := range r.features() {
		if f.Collapse != nil && results != nil {
			f.Collapse(r.ctx, results, 4*r.budget(0.2))
		}
	}
	var chosen map[string]bool
	for i, result := range results {
		if result.Collapse != planned[i].Collapse {
			if chosen == nil {
				chosen = map[string]bool{}
			}
			chosen[result.id] = result.Collapse
		}
	}
	return r.shrink(spare, compact.OldResultSize, chosen)
}
