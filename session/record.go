package session

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/session/permission"
	"maki/tools"
)

// record is a line of the session's log. Exactly one field is set. All that a
// session knows, and all that a replay shows, follows from applying records in
// order: see state.apply.
type record struct {
	Epoch    *epoch               `json:"epoch,omitzero"`
	User     *userRecord          `json:"user,omitzero"`
	Reply    *replyRecord         `json:"reply,omitzero"`
	Call     *CallStarted         `json:"call,omitzero"`
	Result   *CallEnded           `json:"result,omitzero"`
	Note     *noteRecord          `json:"note,omitzero"`
	Title    string               `json:"title,omitzero"`
	Choices  *choices             `json:"choices,omitzero"`
	Rules    []permission.Rule    `json:"rules,omitzero"`
	Reports  []Report             `json:"reports,omitzero"`
	Spent    providers.Usage      `json:"spent,omitzero"`     // On a request outside the conversation.
	Saved    map[string]jsonx.Raw `json:"saved,omitzero"`     // By features.
	NoImages bool                 `json:"no_images,omitzero"` // The model is no longer sent the images so far.
	Withdraw bool                 `json:"withdraw,omitzero"`  // The model is no longer sent the last user message, or what followed.
}

// epoch begins a stretch with one model, system prompt and set of tools.
type epoch struct {
	Model        string `json:"model"`
	System       string `json:"system"`
	Key          string `json:"key"`          // A digest of all that must stay the same.
	Instructions string `json:"instructions"` // A digest of those in System.
}

type userRecord struct {
	UserMessage
	// Local says that it was a command, which the model never sees.
	Local bool `json:"local,omitzero"`
	// Notes come before the blocks, for the model alone.
	Notes []string `json:"notes,omitempty"`
	// Reports is how many of the waiting reports come first of all.
	Reports int `json:"reports,omitzero"`
	// What the notes have told the model, where that changed.
	Mode         Mode   `json:"mode,omitzero"`
	Instructions string `json:"instructions,omitzero"`
}

type replyRecord struct {
	ID    string           `json:"id"`
	Model string           `json:"model"`
	Parts []providers.Part `json:"parts"`
	Usage providers.Usage  `json:"usage,omitzero"`
	// Abandoned says that it broke off: the user saw it, but the model will not.
	Abandoned bool `json:"abandoned,omitzero"`
}

// noteRecord is a message from Maki to the user.
type noteRecord struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Answer bool   `json:"answer,omitzero"`
}

func newMessageID() string { return rand.Text()[:12] }

// state is what a session's records add up to.
type state struct {
	conversation providers.Conversation
	epoch        epoch
	lastUser     int // The index of the latest user message.
	calls        []pendingCall
	callIDs      map[string]bool
	showing      map[string]bool // Calls that have started and not ended.

	toldMode         Mode
	toldInstructions string

	title    string
	choices  choices
	rules    []permission.Rule
	reports  []Report // That the model has yet to get.
	saved    map[string]jsonx.Raw
	headline *tools.Todo // Not saved.
	todos    []tools.Todo
	spent    providers.Usage
	context  int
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
	switch {
	case r.Epoch != nil:
		st.epoch, st.toldInstructions = *r.Epoch, r.Epoch.Instructions
		st.conversation.Begin(r.Epoch.System)
	case r.User != nil:
		st.applyUser(r.User, show)
	case r.Reply != nil:
		st.applyReply(r.Reply, streamed, show)
	case r.Call != nil:
		call := st.pending(r.Call.ID)
		if r.Call.Own = call == nil; call != nil {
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
			show(report.notice())
		}
	case r.Saved != nil:
		maps.Copy(st.saved, r.Saved)
	case r.Spent.Total() > 0:
		st.spent = st.spent.Plus(r.Spent)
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
		st.calls, st.toldMode, st.toldInstructions = nil, "", st.epoch.Instructions
		st.conversation.Truncate(min(st.lastUser, st.conversation.Len()))
	}
}

func (st *state) applyUser(r *userRecord, show func(Event)) {
	if len(r.Blocks) > 0 {
		show(r.UserMessage)
	}
	if r.Local {
		return
	}
	st.closeCalls()
	var parts []providers.Part
	if n := min(r.Reports, len(st.reports)); n > 0 {
		parts, st.reports = append(parts, providers.Text(reportsNote(st.reports[:n]))), slices.Clone(st.reports[n:])
	}
	for _, note := range r.Notes {
		parts = append(parts, providers.Text(note))
	}
	for _, b := range r.Blocks {
		parts = append(parts, b.part())
	}
	if parts == nil { // Its reports were lost to damage.
		return
	}
	st.lastUser = st.conversation.Len()
	st.conversation.Append(providers.Message{Role: providers.User, Parts: parts})
	st.toldMode, st.toldInstructions = cmp.Or(r.Mode, st.toldMode), cmp.Or(r.Instructions, st.toldInstructions)
}

func (st *state) applyReply(r *replyRecord, streamed bool, show func(Event)) {
	st.closeCalls()
	st.spent = st.spent.Plus(r.Usage)
	st.context = cmp.Or(r.Usage.Total(), st.context)
	for _, p := range r.Parts {
		if p.Kind == providers.CallPart {
			st.calls, st.callIDs[p.CallID] = append(st.calls, pendingCall{Part: p}), true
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
	if r.Own = st.pending(r.ID) == nil; st.showing[r.ID] {
		delete(st.showing, r.ID)
		show(*r)
	}
	if r.Todos != nil {
		st.todos = r.Todos
		show(st.plan())
	}
	if call := st.pending(r.ID); call != nil {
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

// commit saves a record, and only then applies and shows it: what the client
// has heard of survives a kill.
func (s *Session) commit(r record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.commitLocked(r)
}

func (s *Session) commitLocked(r record) error {
	if err := s.saveLocked(r); err != nil {
		return err
	}
	s.applyLocked(r, true, s.showLocked)
	return nil
}

func (s *Session) saveLocked(r record) error {
	defer s.dirty.Store(true)
	return s.log.Append(jsonx.Append(nil, &r))
}

func (s *Session) applyLocked(r record, streamed bool, show func(Event)) {
	if r.Result != nil {
		s.env.Remember(r.Result.Saw)
	}
	s.state.apply(r, streamed, show)
}

// show sends an event that is not saved.
func (s *Session) show(e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.showLocked(e)
}

func (s *Session) showLocked(e Event) {
	if notice, ok := e.(Notice); ok && s.streaming {
		s.deferred = append(s.deferred, notice)
		return
	}
	s.client.Event(e)
	for _, f := range s.features {
		if f.Listen != nil {
			f.Listen(e)
		}
	}
}

// sync makes the log durable, if anything has been added.
func (s *Session) sync() error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if !s.dirty.Swap(false) {
		return nil
	}
	return s.log.Sync()
}
