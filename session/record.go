package session

import (
	"crypto/rand"
	"time"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/session/permission"
)

// record is a line of the session's log. One field is set, though Saved may come
// with Reports. All that a session knows, and all that a replay shows, follows
// from applying records in order: see state.apply.
type record struct {
	Epoch      *epoch               `json:"epoch,omitzero"`
	User       *userRecord          `json:"user,omitzero"`
	Reply      *replyRecord         `json:"reply,omitzero"`
	Call       *CallStarted         `json:"call,omitzero"`
	Result     *CallEnded           `json:"result,omitzero"`
	Note       *noteRecord          `json:"note,omitzero"`
	Title      string               `json:"title,omitzero"`
	Choices    *choices             `json:"choices,omitzero"`
	Rules      []permission.Rule    `json:"rules,omitzero"`
	Reports    []Report             `json:"reports,omitzero"`
	Spent      *spentRecord         `json:"spent,omitzero"`
	Compaction *compaction          `json:"compaction,omitzero"`
	Saved      map[string]jsonx.Raw `json:"saved,omitzero"`     // By features.
	NoImages   bool                 `json:"no_images,omitzero"` // The model is no longer sent the images so far.
	Withdraw   bool                 `json:"withdraw,omitzero"`  // The model is no longer sent the last user message, or what followed.
}

// epoch begins a stretch with one model, system prompt and set of tools.
type epoch struct {
	Model        string `json:"model"`
	Chosen       string `json:"chosen"` // The user's model, for which Model may be a fallback.
	System       string `json:"system"`
	Key          string `json:"key"`          // A digest of all that must stay the same.
	Instructions string `json:"instructions"` // A digest of those in System,
	Guide        string `json:"guide"`        // and of the features' guidance.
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
	Guide        string `json:"guide,omitzero"`
}

type replyRecord struct {
	ID    string           `json:"id"`
	Model string           `json:"model"`
	Parts []providers.Part `json:"parts"`
	Usage providers.Usage  `json:"usage,omitzero"`
	// Abandoned says that it broke off: the user saw it, but the model will not.
	Abandoned bool `json:"abandoned,omitzero"`
}

// spentRecord is a request outside the conversation.
type spentRecord struct {
	Model string          `json:"model"`
	Usage providers.Usage `json:"usage"`
}

// noteRecord is a message from Maki to the user.
type noteRecord struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Answer bool   `json:"answer,omitzero"`
}

func newMessageID() string { return rand.Text()[:12] }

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
	if s.parent != nil {
		return s.root().charge(r)
	}
	if s.log == nil {
		return nil
	}
	s.updated = time.Now()
	defer s.dirty.Store(true)
	return s.log.Append(jsonx.Append(nil, &r))
}

// charge counts what a subagent's record has cost as the session's own.
func (s *Session) charge(r record) error {
	if r.Reply != nil {
		r.Spent = &spentRecord{r.Reply.Model, r.Reply.Usage}
	}
	if r.Spent == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.showUsageLocked()
	return s.commitLocked(record{Spent: r.Spent})
}

func (s *Session) applyLocked(r record, streamed bool, show func(Event)) {
	if r.Result != nil {
		s.env.Remember(r.Result.Saw)
	} else if r.Compaction != nil {
		s.env.ForgetInstructions()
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
	s.opened.Client.Event(e)
	for _, f := range s.features() {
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
