package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/session/permission"
	"maki/tools"
)

// state is what a session's records add up to.
type state struct {
	conversation providers.Conversation
	epoch        epoch
	lastPrompt   int              // The index of the latest message that the user wrote,
	request      string           // whose text this is,
	lastNotes    []providers.Part // and which had these beside it.
	summary      string
	folded       bool // The first message holds the summary.
	calls        []pendingCall
	callIDs      map[string]bool
	showing      map[string]bool // Calls that have started and not ended.

	toldMode         Mode
	toldInstructions string
	toldGuide        string

	title    string
	choices  choices
	rules    []permission.Rule
	reports  []Report // That the model has yet to get.
	saved    map[string]jsonx.Raw
	headline *tools.Todo // Not saved.
	todos    []tools.Todo
	spent    providers.Usage
	spentOn  map[string]providers.Usage // By model.
	context  int                        // The tokens that the provider last counted,
	counted  int                        // in this many messages.
}

func newState() state {
	return state{
		callIDs: map[string]bool{},
		showing: map[string]bool{},
		saved:   map[string]jsonx.Raw{},
		spentOn: map[string]providers.Usage{},
	}
}

// pendingCall is a call of the latest reply. Results arrive in any order, and
// join the conversation together, in the order of the calls.
type pendingCall struct {
	providers.Part
	result *providers.Part
}

const interrupted = "The call was interrupted, and its effects are unknown. Check before repeating it."

// apply adds a record to the state, and shows what it means. Streamed says
// that a reply's text has been shown already.
func (st *state) apply(r record, streamed bool, show func(Event)) {
	maps.Copy(st.saved, r.Saved)
	switch {
	case r.Epoch != nil:
		st.epoch = *r.Epoch
		st.toldInstructions, st.toldGuide = r.Epoch.Instructions, r.Epoch.Guide
		st.conversation.Begin(r.Epoch.System)
	case r.User != nil:
		st.applyUser(r.User, show)
	case r.Reply != nil:
		st.applyReply(r.Reply, streamed, show)
	case r.Call != nil:
		call := st.pending(r.Call.ID)
		r.Call.Own = call == nil
		if call != nil {
			r.Call.Input = call.Input()
		}
		st.showing[r.Call.ID] = true
		show(*r.Call)
	case r.Result != nil:
		st.applyResult(r.Result, show)
	case r.Note != nil:
		show(Text{MessageID: r.Note.ID, Text: r.Note.Text, Own: true, Answer: r.Note.Answer})
	case r.Reports != nil:
		st.reports = append(st.reports, r.Reports...)
		for _, report := range r.Reports {
			if notice := report.notice(); notice.Text != "" {
				show(notice)
			}
		}
	case r.Spent != nil:
		st.spend(r.Spent.Model, r.Spent.Usage)
	case r.Compaction != nil:
		st.applyCompaction(r.Compaction)
	case r.Title != "":
		st.title = r.Title
		show(TitleChanged{r.Title})
	case r.Choices != nil:
		st.choices = *r.Choices
	case r.Rules != nil:
		st.rules = append(st.rules, r.Rules...)
	case r.NoImages:
		st.conversation.ForgetImages()
	case r.Withdraw:
		st.calls, st.counted, st.request = nil, 0, ""
		st.conversation.Truncate(min(st.lastPrompt, st.conversation.Len()))
		if st.lastNotes != nil {
			st.conversation.Append(providers.Message{Role: providers.User, Parts: st.lastNotes})
		}
	}
}

func (st *state) spend(model string, u providers.Usage) {
	if u.Total() > 0 {
		st.spent = st.spent.Plus(u)
		st.spentOn[model] = st.spentOn[model].Plus(u)
	}
}

func (st *state) applyUser(r *userRecord, show func(Event)) {
	if seen := slices.DeleteFunc(slices.Clone(r.Blocks), func(b Block) bool { return b.Unseen }); len(seen) > 0 {
		show(UserMessage{r.ID, seen})
	}
	if r.Local {
		return
	}
	st.closeCalls()
	var parts []providers.Part
	if n := min(r.Reports, len(st.reports)); n > 0 {
		parts, st.reports = reportParts(st.reports[:n]), slices.Clone(st.reports[n:])
	}
	for _, note := range r.Notes {
		parts = append(parts, providers.Text(note).From(providers.FromMaki))
	}
	if len(r.Blocks) > 0 {
		notes := len(parts)
		st.lastPrompt, st.lastNotes = st.conversation.Len(), slices.Clip(parts)
		for _, b := range r.Blocks {
			parts = append(parts, b.part())
		}
		st.request = providers.Join(parts[notes:], providers.TextPart, "\n\n")
	}
	if parts == nil { // Its reports were lost to damage.
		return
	}
	st.conversation.Append(providers.Message{Role: providers.User, Parts: parts})
	st.toldMode = cmp.Or(r.Mode, st.toldMode)
	st.toldInstructions = cmp.Or(r.Instructions, st.toldInstructions)
	st.toldGuide = cmp.Or(r.Guide, st.toldGuide)
}

func (st *state) applyReply(r *replyRecord, streamed bool, show func(Event)) {
	st.closeCalls()
	st.spend(r.Model, r.Usage)
	for _, p := range r.Parts {
		if p.Kind == providers.CallPart {
			st.calls = append(st.calls, pendingCall{Part: p})
			st.callIDs[p.CallID] = true
		} else if p.Text != "" && !streamed {
			show(Text{MessageID: r.ID, Text: p.Text, Thought: p.Kind == providers.ThoughtPart})
		}
	}
	if r.Abandoned {
		return
	}
	if len(st.calls) > 0 || strings.TrimSpace(providers.Join(r.Parts, providers.TextPart, "")) != "" {
		st.conversation.Append(providers.Message{Role: providers.Assistant, Parts: r.Parts})
	}
	if r.Usage.Sent() > 0 {
		st.context, st.counted = r.Usage.Total(), st.conversation.Len()
	}
	show(Replied{MessageID: r.ID, Model: r.Model, Parts: r.Parts, Usage: r.Usage})
}

func (st *state) plan() PlanChanged {
	if st.headline == nil {
		return PlanChanged{st.todos}
	}
	return PlanChanged{append([]tools.Todo{*st.headline}, st.todos...)}
}

func (st *state) pending(id string) *pendingCall {
	if i := slices.IndexFunc(st.calls, func(c pendingCall) bool { return c.CallID == id }); i >= 0 {
		return &st.calls[i]
	}
	return nil
}

func (st *state) applyResult(r *CallEnded, show func(Event)) {
	call := st.pending(r.ID)
	r.Own = call == nil
	if st.showing[r.ID] {
		delete(st.showing, r.ID)
		show(*r)
	}
	if r.Todos != nil {
		st.todos = r.Todos
		show(st.plan())
	}
	if call != nil {
		call.result = &providers.Part{Kind: providers.ResultPart, CallID: r.ID, Name: call.Name, Text: r.Text, Image: r.Image, Failed: r.Failed}
	}
	if !slices.ContainsFunc(st.calls, func(c pendingCall) bool { return c.result == nil }) {
		st.closeCalls()
	}
}

// closeCalls adds the results of the pending calls to the conversation. One is
// missing only where the log is damaged, but no provider accepts a gap.
func (st *state) closeCalls() {
	if len(st.calls) == 0 {
		return
	}
	results := make([]providers.Part, len(st.calls))
	for i, call := range st.calls {
		results[i] = providers.Part{Kind: providers.ResultPart, CallID: call.CallID, Name: call.Name, Text: interrupted, Failed: true}
		if call.result != nil {
			results[i] = *call.result
		}
	}
	st.calls = nil
	st.conversation.Append(providers.Message{Role: providers.Tool, Parts: results})
}

// size is the conversation's size in tokens: what the provider last counted,
// and an estimate of what has been added since.
func (st *state) size() int {
	if st.counted == 0 {
		return st.conversation.Tokens()
	}
	return st.context + providers.EstimateMessages(st.conversation.Messages()[min(st.counted, st.conversation.Len()):])
}
