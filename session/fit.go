package session

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"maki/internal/jsonx"
	"maki/internal/text"
	"maki/providers"
	"maki/session/compact"
)

// maxFutile is how many compactions in a row may fail to make room.
const maxFutile = 2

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
	if st.context, st.counted = 0, 0; c.Preface == "" {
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

// size is the conversation's size in tokens: what the provider last counted,
// and an estimate of what has been added since.
func (st *state) size() int {
	if st.counted == 0 {
		return st.conversation.Tokens()
	}
	return st.context + providers.EstimateMessages(st.conversation.Messages()[min(st.counted, st.conversation.Len()):])
}

// tryFitted is try, with room made first if it is plainly needed, and again if the provider finds it so.
func (t *turn) tryFitted(a *attempt, standby bool) (err error) {
	auto := t.catalog.Env.Get("MAKI_DISABLE_AUTOCOMPACT") != "1"
	if asked := t.takeCompactRequest(); asked != nil {
		err = t.compactOnRequest(asked)
	}
	switch size := t.state.size(); {
	case err != nil:
	case size <= t.compactionLimit(t.model.Window) || !auto:
		t.futile = 0
	case t.futile < maxFutile:
		t.futile++
		_, err = t.makeRoom(size, false)
	case size > t.model.Window:
		err = &providers.Error{Cause: providers.Overflow, Message: fmt.Sprintf("after compacting twice, the conversation still has %d tokens, and %s takes %d", size, t.model.Spec(), t.model.Window)}
	}
	for tries := 0; err == nil; tries++ {
		t.request.Model.MaxOutput = t.model.Leaving(t.state.size()).MaxOutput
		failure := t.wouldBeCut()
		if failure == nil {
			failure = t.try(a, standby)
		}
		if !providers.Overflow.Is(failure) && !providers.Budget.Is(failure) || !auto || tries == maxFutile {
			return failure
		}
		t.learnWindow(failure)
		var changed bool
		if changed, err = t.makeRoom(max(t.state.size(), t.model.Window), true); err == nil && !changed {
			return failure
		}
	}
	return err
}

var statedWindow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:maximum context length is|maximum prompt length is|tokens >|context size \(|window is at most) ?(\d+)`)
})

// learnWindow believes a server that names a smaller window than was thought.
func (t *turn) learnWindow(overflow error) {
	const least = 4096 // Below this, nothing but the tools would fit.
	if found := statedWindow().FindStringSubmatch(overflow.Error()); found != nil {
		if n, _ := strconv.Atoi(found[1]); n >= least && n < t.model.Window {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.model.Window, t.window, t.learnt[t.using] = n, n, n
		}
	}
}

// wouldBeCut refuses a request that is larger than the very window that it asks the server for.
func (t *turn) wouldBeCut() error {
	if t.model.MaxWindow == 0 {
		return nil
	}
	if sent := t.state.conversation.TextTokens(!t.request.NoCalls); sent > t.model.Window {
		return t.windowError(fmt.Sprintf("the conversation has about %d tokens, and the window is %d", sent, t.model.Window))
	}
	return nil
}

func (t *turn) windowError(what string) error {
	return &providers.Error{Provider: t.model.Provider, Cause: providers.Overflow,
		Message: what + "; raise the server's window, and set context_window in providers.toml or ollama_num_ctx in init.lua"}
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
	if last := conversation.Message(conversation.Len() - 1); last.Role == providers.User && min(r.fixed, t.model.Window/2)+providers.Estimate(last.Parts...) > t.model.Window {
		return false, nil // No amount of forgetting would make room for it.
	}

	reason := Automatic
	if refused {
		reason = Overflow
	}
	if t.planCompaction(reason, size, ""); t.plan.Skip {
		return false, nil
	}
	t.show(Compacting{size, t.model.Window})

	spare := max(compact.Recent(conversation.Messages(), 0), min(4, compact.Recent(conversation.Messages(), r.budget(0.2))))
	if err = r.collapse(spare); err == nil && r.sizeOf(conversation.Messages()) > limit*3/4 {
		err = r.foldOrDrop(refused)
	}
	// What is left may be one huge result.
	for most := 32 << 10; err == nil && most >= compact.OldResultSize && r.sizeOf(conversation.Messages()) > limit; most /= 2 {
		err = r.shrink(0, most, nil)
	}
	if changed = conversation.Tokens() != before; err != nil || !changed {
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
	summary, most := t.state.summary, min(4000, t.model.Window/8)
	for _, piece := range compact.Transcript(older, 4*tokens) {
		var finish providers.Finish
		summary, finish, err = t.consult(t.ctx, t.using, t.retries(len(t.models) > 1), compact.System, compact.Question(summary, piece, t.plan.Guidance, most/2))
		if err == nil && finish != providers.Complete {
			err = errors.New("the summary was cut off")
		}
		if err != nil {
			return "", err
		}
		if summary = strings.TrimSpace(text.Head(t.host.Secrets.Mask(summary), 6*most)); summary == "" {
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

// silentCut reports a server that has counted far fewer tokens than it was sent.
func (t *turn) silentCut(used providers.Usage) error {
	const least = 256 // Below this, it is not counting the whole prompt at all.
	counted := used.Total() - used.Output
	if !t.model.MayCut || counted < least {
		return nil
	}
	sent := t.state.conversation.TextTokens(!t.request.NoCalls)
	// Dropping old messages leaves the count just under the real window, which is a power of two.
	window := 1 << bits.Len(uint(counted-1))
	if sent-counted < 1000 || counted*2 > sent && (counted*6 > sent*5 || counted*8 < window*7) {
		return nil
	}
	return t.windowError(fmt.Sprintf("the server cut the prompt: it read %d of about %d tokens, so its window is at most %d", counted, sent, window))
}
