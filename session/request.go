package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	case ok && (failure.Cause == providers.Overflow || failure.Cause == providers.Budget):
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
			t.showPiece(Text{MessageID: reply.ID, Text: text, Thought: kind == providers.ThoughtPart})
		})
		failure := t.stream(draft)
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

// showPiece shows a piece of a reply. Until the reply ends, notices wait, since
// many clients would put them in the middle of its sentence.
func (s *Session) showPiece(piece Text) {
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

// stream gets a reply, changing the request where that can mend a rejection.
// Left alone, each of these would fail every later request too.
func (t *turn) stream(draft *providers.Draft) error {
	failure := t.provider.Stream(t.ctx, t.request, draft)
	for model := &t.request.Model; providers.Budget.Is(failure) && model.MaxOutput != leastOutput; {
		model.MaxOutput = max(leastOutput, min(cmp.Or(model.MaxOutput, 16<<10), 64<<10)/4)
		failure = t.provider.Stream(t.ctx, t.request, draft)
	}
	rejection, ok := errors.AsType[*providers.Error](failure)
	if !ok || !rejection.MayBeAboutImages() || len(draft.Parts()) > 0 || !t.request.Conversation.SendsImages() {
		return failure
	}
	// Only trying can tell whether an image is to blame.
	t.request.Conversation.TryWithoutImages(true)
	err := t.provider.Stream(t.ctx, t.request, draft)
	t.request.Conversation.TryWithoutImages(false)
	if err != nil {
		return err
	}
	t.show(Notice{Text: t.host.Secrets.Mask(fmt.Sprintf("The images so far are now left out, as the model rejected them (%v).", failure)), Warning: true})
	return t.commit(record{NoImages: true})
}

// leastOutput is the lowest that the cap on a reply is taken to make room for the prompt.
const leastOutput = 1024

// poisoned reports whether the prompt just sent would make every later request
// fail as this one did, unless it is withdrawn.
func (t *turn) poisoned(finish providers.Finish, err error) bool {
	fresh := t.state.lastUser >= t.state.conversation.Len()-2 // Else the turn took up older work.
	return fresh && (finish == providers.Refused || providers.Overflow.Is(err) || providers.Budget.Is(err))
}
