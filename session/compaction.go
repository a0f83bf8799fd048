package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"maki/internal/jsonx"
	"maki/internal/text"
	"maki/providers"
	"maki/session/compact"
)

// compaction is the record of a change to what the model is sent. The log and
// the replay keep everything. It counts from the end, which damage earlier in
// the log does not move.
type compaction struct {
	Keep int `json:"keep"` // The last messages, which stay as they are.

	// Either the tool results before them are shrunk to this many bytes,
	Shrink int             `json:"shrink,omitzero"`
	Chosen map[string]bool `json:"chosen,omitzero"` // (or are not, or later ones are, by call id),
	// or all messages before them give way to this one.
	Preface string `json:"preface,omitzero"`
	Summary string `json:"summary,omitzero"` // The part of Preface that the next summary starts from.
}

func (st *state) applyCompaction(c *compaction) {
	messages := st.conversation.Messages()
	st.context, st.counted = 0, 0
	if c.Preface == "" {
		st.conversation.Replace(compact.Shrink(messages, c.Keep, c.Shrink, c.Chosen))
		return
	}
	from := max(0, len(messages)-c.Keep)
	for from < len(messages) && messages[from].Role == providers.Tool {
		from++
	}
	preface := providers.Message{Role: providers.User, Parts: []providers.Part{providers.Text(c.Preface)}}
	st.conversation.Replace(append([]providers.Message{preface}, messages[from:]...))
	st.summary, st.folded = c.Summary, true
	st.lastPrompt = max(0, st.lastPrompt-from+1)
}

// room is the arithmetic of one compaction. Estimates are scaled so that they
// add up to the size that the conversation is known or feared to have.
type room struct {
	*turn
	scale float64
	fixed int // The estimate of the system prompt and tools.
}

func (r room) sizeOf(messages []providers.Message) int {
	return int(float64(r.fixed+providers.EstimateMessages(messages)) * r.scale)
}

// budget is the estimate of as much text as takes a share of the window.
func (r room) budget(share float64) int {
	return int(share * float64(r.model.Window) / min(r.scale, 2))
}

// makeRoom shrinks old results, and if that is not enough folds older turns into
// a summary. Refused says that the provider has rejected the conversation as it is.
func (t *turn) makeRoom(size int, refused bool) (changed bool, err error) {
	conversation, limit := &t.state.conversation, t.compactionLimit(t.model.Window)
	before := conversation.Tokens()
	r := room{turn: t, scale: max(1, float64(size)/float64(before)), fixed: before - providers.EstimateMessages(conversation.Messages())}
	last := conversation.Message(conversation.Len() - 1)
	if last.Role == providers.User && min(r.fixed, t.model.Window/2)+providers.Estimate(last.Parts...) > t.model.Window {
		return false, nil // No amount of forgetting would make room for it.
	}

	reason := Automatic
	if refused {
		reason = Overflow
	}
	t.planCompaction(reason, size, "")
	if t.plan.Skip {
		return false, nil
	}
	t.show(Compacting{size, t.model.Window})

	spare := max(compact.Recent(conversation.Messages(), 0), min(4, compact.Recent(conversation.Messages(), r.budget(0.2))))
	err = r.collapse(spare)
	if err == nil && r.sizeOf(conversation.Messages()) > limit*3/4 {
		err = r.foldOrDrop(refused)
	}
	// What is left may be one huge result.
	for most := 32 << 10; err == nil && most >= compact.OldResultSize && r.sizeOf(conversation.Messages()) > limit; most /= 2 {
		err = r.shrink(0, most, nil)
	}
	changed = conversation.Tokens() != before
	if err != nil || !changed {
		return changed, err
	}
	if r.sizeOf(conversation.Messages()) <= limit {
		t.futile = 0
	}
	t.show(Compacted{size, conversation.Tokens(), t.model.Window, t.state.summary})
	t.show(Notice{Text: fmt.Sprintf("Compacted the conversation to about %d tokens. The full history is still saved.", conversation.Tokens())})
	return true, t.clearRequest(t.ctx, t.model) // The summary may have used up a budget.
}

func (r room) shrink(spare, size int, chosen map[string]bool) error {
	messages := r.state.conversation.Messages()
	if providers.EstimateMessages(compact.Shrink(messages, spare, size, chosen)) == providers.EstimateMessages(messages) {
		return nil
	}
	return r.record(&compaction{Keep: spare, Shrink: size, Chosen: chosen})
}

func (t *turn) record(c *compaction) error {
	if err := t.commit(record{Compaction: c}); err != nil {
		return err
	}
	return t.enterEpoch(true)
}

// split returns the messages that could be folded, if keep are kept.
func (t *turn) split(budget int) (older []providers.Message, keep int) {
	messages := t.state.conversation.Messages()
	if t.state.folded {
		messages = messages[1:]
	}
	keep = compact.Recent(messages, min(budget, providers.EstimateMessages(messages)*2/3))
	return messages[:len(messages)-keep], keep
}

func (r room) foldOrDrop(refused bool) error {
	older, keep := r.split(r.budget(0.25))
	if len(older) == 0 {
		return nil
	}
	summary, failure := r.summarize(older, r.budget(0.5))
	switch {
	case failure == nil:
		return r.fold(summary, keep)
	case r.ctx.Err() != nil || errors.Is(failure, ErrHalted):
		return failure
	case providers.Credentials.Is(failure), unavailable(failure) && len(r.models) > 1:
		return failure // Dropping turns would not mend that, and another model may not need it.
	case !refused && r.sizeOf(r.state.conversation.Messages()) < r.model.Window*19/20:
		r.futile = maxFutile // It still fits, so nothing is thrown away.
		r.warn("The conversation could not be summarised: %v.", failure)
		return nil
	}
	older, keep = r.split(r.budget(0.5) - r.fixed)
	note := fmt.Sprintf("[%d earlier turn(s) dropped]", compact.Turns(older))
	if err := r.fold(strings.TrimSpace(r.state.summary+"\n\n"+note), keep); err != nil {
		return err
	}
	return r.Say(fmt.Sprintf("The conversation could not be summarised (%v), so the model is no longer sent its oldest part: %s The saved history is whole.", failure, note))
}

// summarize folds messages into the running summary, in as many requests of a size as it takes.
func (t *turn) summarize(older []providers.Message, tokens int) (summary string, err error) {
	t.show(Notice{Text: "Summarising the earlier conversation."})
	summary = t.state.summary
	most := min(4000, t.model.Window/8)
	for _, piece := range compact.Transcript(older, 4*tokens) {
		var finish providers.Finish
		question := compact.Question(summary, piece, t.plan.Guidance, most/2)
		summary, finish, err = t.consult(t.ctx, t.using, t.retries(len(t.models) > 1), compact.System, question)
		if err == nil && finish != providers.Complete {
			err = errors.New("the summary was cut off")
		}
		if err != nil {
			return "", err
		}
		summary = strings.TrimSpace(text.Head(t.host.Secrets.Mask(summary), 6*most))
		if summary == "" {
			return "", errors.New("the summary was empty")
		}
	}
	return summary, nil
}

// fold replaces all but the last messages. What must not depend on a summary is restated from saved state.
func (t *turn) fold(summary string, keep int) error {
	sections := []string{Note("The earlier conversation has been replaced by this summary. What it calls finished stays finished.\n" + text.Fence(summary))}
	if t.awaitsReply() && t.state.lastPrompt < t.state.conversation.Len()-keep && t.state.request != "" {
		sections = append(sections, Note("The user's latest message was:\n"+text.Fence(text.Head(t.state.request, t.model.Window/2))))
	}
	if t.state.toldMode == PlanMode {
		sections = append(sections, t.modeNote(PlanMode))
	}
	t.mu.Lock()
	if len(t.state.todos) > 0 {
		sections = append(sections, Note("Your task list is: "+string(jsonx.Append(nil, t.state.todos))))
	}
	t.mu.Unlock()
	for _, f := range t.features() {
		if f.Anchor != nil {
			sections = append(sections, f.Anchor())
		}
	}
	if t.plan.After != "" {
		sections = append(sections, Note(t.plan.After))
	}
	return t.record(&compaction{Keep: keep, Summary: summary, Preface: join("\n\n", sections...)})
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
				results = append(results, OldResult{
					Tool: p.Name, Text: p.Text, Input: inputs[p.CallID].Input(), Collapse: i < len(messages)-spare, id: p.CallID,
				})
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
