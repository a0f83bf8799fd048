package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"maki/internal/text"
	"maki/providers"
)

// retry makes a request until it succeeds or fails in a way that will not pass.
func (s *Session) retry(ctx context.Context, model providers.Model, request func() error) error {
	for retries := 0; ; retries++ {
		failure := request()
		if failure == nil {
			return nil
		}
		wait, err := providers.Backoff(failure, retries)
		if err != nil {
			return advise(err)
		}
		s.show(Notice{Text: s.host.Secrets.Mask(fmt.Sprintf("%v. Retrying in %v.", failure, wait.Round(100*time.Millisecond))), Warning: true})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := s.clearRequest(ctx, model); err != nil {
			return err
		}
	}
}

// advise adds what the user can do about a failure.
func advise(err error) error {
	failure, ok := errors.AsType[*providers.Error](err)
	switch {
	case ok && failure.Cause == providers.Credentials:
		return fmt.Errorf("%w. Check the key, or run `maki auth login %s`", err, failure.Provider)
	case ok && failure.Cause == providers.Overflow:
		return fmt.Errorf("%w. The conversation does not fit the model; start a new session, or choose a model with a larger window", err)
	}
	return err
}

// ask gets and saves the model's next reply, and returns its calls.
func (t *turn) ask() (calls []providers.Part, finish providers.Finish, err error) {
	err = t.retry(t.ctx, t.request.Model, func() (err error) {
		defer t.endStreaming()
		reply := &replyRecord{ID: newMessageID(), Model: t.request.Model.Spec()}
		draft := providers.NewDraft(func(kind providers.Kind, text string) {
			t.stream(Text{MessageID: reply.ID, Text: text, Thought: kind == providers.ThoughtPart})
		})
		failure := t.provider.Stream(t.ctx, t.request, draft)
		reply.Parts, reply.Usage, finish = draft.Parts(), draft.Charge(t.request), draft.Finish
		if failure != nil || finish == providers.Refused {
			// The model keeps what it said before a cancel, since the user may refer to it.
			reply.Parts, reply.Abandoned = draft.Shown(), failure != nil && t.ctx.Err() == nil
		}
		if failure == nil || len(reply.Parts) > 0 || reply.Usage.Total() > 0 {
			calls, err = t.saveReply(reply)
		}
		return cmp.Or(err, failure)
	})
	return calls, finish, err
}

// stream shows a piece of a reply. Until the reply ends, notices wait, since
// many clients would put them in the middle of its sentence.
func (s *Session) stream(piece Text) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streaming = true
	s.showLocked(piece)
}

func (s *Session) endStreaming() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streaming = false
	for _, notice := range s.deferred {
		s.showLocked(notice)
	}
	s.deferred = nil
}

func (t *turn) saveReply(reply *replyRecord) (calls []providers.Part, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := map[string]bool{}
	for i := range reply.Parts {
		p := &reply.Parts[i]
		if p.Kind != providers.CallPart {
			continue
		}
		// Editors need ids that are unique in the session, and every wire must accept them.
		if t.state.callIDs[p.CallID] || seen[p.CallID] || !text.IsName(p.CallID, 64) {
			p.CallID = "call_" + newMessageID()
		}
		if !text.IsName(p.Name, 64) {
			p.Name = "invalid_name"
		}
		calls, seen[p.CallID] = append(calls, *p), true
	}
	if err := t.commitLocked(record{Reply: reply}); err != nil {
		return nil, err
	}
	t.showUsageLocked()
	return calls, nil
}

// poisoned reports whether the prompt just sent would make every later request
// fail as this one did, unless it is withdrawn.
func (t *turn) poisoned(finish providers.Finish, err error) bool {
	last := t.state.conversation.Len() - 1
	if t.state.lastUser < last-1 || t.state.lastUser > last { // The turn took up older work.
		return false
	}
	hasImage := slices.ContainsFunc(t.state.conversation.Message(t.state.lastUser).Parts, func(p providers.Part) bool { return p.Image != nil })
	return finish == providers.Refused || providers.Overflow.Is(err) || providers.Rejected.Is(err) && hasImage
}
