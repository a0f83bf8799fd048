package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/text"
	"maki/providers"
	"maki/providers/registry"
	"maki/session/permission"
	"maki/tools"
)

// This file is what a session does for its features. None of it may be called
// from a listener.

// Env is the world of the session's tools.
func (s *Session) Env() *tools.Env { return s.env }

// Host is the host of the session.
func (s *Session) Host() *Host { return s.host }

// Servers are the MCP servers that the client has named.
func (s *Session) Servers() []config.MCPServer { return s.opened.Servers }

// PlanPath is the one file that plan mode may write.
func (s *Session) PlanPath() string { return s.host.planPath(s.root().ID) }

// Status is a session at one moment.
type Status struct {
	Title           string
	Context, Window int // In tokens.
	Spent           providers.Usage
	Reports         int       // That wait for the model.
	Updated         time.Time // Zero unless it has changed since it opened.
}

// Status returns how the session stands.
func (s *Session) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Status{
		Title:   s.state.title,
		Context: s.state.size(),
		Window:  s.windowLocked(),
		Spent:   s.state.spent,
		Reports: len(s.state.reports),
		Updated: s.updated,
	}
}

// StateDir is where Maki keeps its own files, which may lie inside the session's folder.
func (s *Session) StateDir() string { return s.host.records().State }

// KeptDir is a folder for features' files, which is deleted with the session.
func (s *Session) KeptDir() string { return s.host.keptDir(s.ID) }

// Context ends when the session closes.
func (s *Session) Context() context.Context { return s.ctx }

// Go runs work that ends with the session, which waits for it.
func (s *Session) Go(work func(ctx context.Context)) {
	release := s.Occupy()
	s.spawn(func() {
		s.ShowFailure(s.safely(func() error {
			defer release()
			work(s.ctx)
			return nil
		}))
	})
}

// spawn may be called at any time. Once the session has closed, the work finds its context ended.
func (s *Session) spawn(work func()) {
	s.ending.RLock()
	defer s.ending.RUnlock()
	if s.stopped {
		go work()
	} else {
		s.background.Go(work)
	}
}

// Say sends the user a message from Maki, which is saved with the session.
func (s *Session) Say(markdown string) error {
	return s.commit(record{Note: &noteRecord{ID: newMessageID(), Text: s.host.Secrets.Mask(markdown)}})
}

// Tell is Say for a caller that can do nothing about a full disk.
func (s *Session) Tell(markdown string) { s.ShowFailure(s.Say(markdown)) }

// FeatureEvent is embedded by the events that features define.
type FeatureEvent struct{}

func (FeatureEvent) event() {}

// Show sends an event of a feature's own. It is not saved.
func (s *Session) Show(e Event) { s.show(e) }

// Save stores a feature's value in the log, in place of any before it under that key.
func (s *Session) Save(key string, value any) error {
	return s.commit(savedRecord(key, value))
}

func savedRecord(key string, value any) record {
	return record{Saved: map[string]jsonx.Raw{key: jsonx.Append(nil, value)}}
}

// Saved decodes the latest value under a key, if there is one.
func (s *Session) Saved(key string, into any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if data := s.state.saved[key]; data != nil {
		return jsonx.Unmarshal(data, into)
	}
	return nil
}

// SetHeadline puts an entry at the top of the plan, or with nil removes it.
func (s *Session) SetHeadline(entry *tools.Todo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.headline = entry
	s.showLocked(s.state.plan())
}

// SuggestTitle gives the session a title, unless it has one.
func (s *Session) SuggestTitle(title string) error {
	return s.setTitle(text.Line(title, titleLength), false)
}

// Spent is all that the session has spent, on requests of every kind.
func (s *Session) Spent() providers.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.spent
}

// Recent returns the last messages of the conversation.
func (s *Session) Recent(n int) (messages []providers.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.state.conversation
	for i := max(0, c.Len()-n); i < c.Len(); i++ {
		messages = append(messages, c.Message(i))
	}
	return messages
}

// ErrHalted is returned in place of a request that Halt has ruled out.
var ErrHalted = errors.New("the work was halted")

// Halt ends the run of a context before its next request, and keeps reports from
// starting another. A running command finishes. A waiting prompt is saved, but only a later one is served.
func (s *Session) Halt(ctx context.Context) { s.mailbox.halt(runOf(ctx), false) }

// Conclude is Halt, unless a prompt is waiting.
func (s *Session) Conclude(ctx context.Context) { s.mailbox.halt(runOf(ctx), true) }

// Discover rereads the keys and waits for the providers' models, a named one's
// among them. With refresh it asks them all again.
func (s *Session) Discover(ctx context.Context, slug string, refresh bool) (_ []registry.Account, failures []error, err error) {
	if err := s.Ready(ctx); err != nil {
		return nil, nil, err
	}
	catalog := s.Catalog()
	failures = catalog.Discover(ctx, cmp.Or(slug, s.ModelSpec()), refresh, s.showOptions)
	s.showOptions()
	return catalog.Accounts(slug, s.Options().Model.Provider), failures, nil
}

// Forbids says why a deny rule would refuse a call that the user has asked for
// themselves, or returns nil.
func (s *Session) Forbids(tool string, call *tools.Call) error {
	policy := *s.policy.Load()
	policy.Level = permission.Yolo
	return denial(policy.Judge(tool, call.Needs))
}
