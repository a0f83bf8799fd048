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
// Policy is asked after each failure.
func (s *Session) retry(ctx context.Context, model providers.Model, policy func() providers.Retries, request func() error) error {
	for retries := 0; ; retries++ {
		failure := request()
		if failure == nil {
			return nil
		}
		wait, err := policy().Backoff(failure, retries)
		if err != nil {
			return err
		}
		s.warn("%v. Retrying in %v.", failure, wait.Round(100*time.Millisecond))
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
	case ok && failure.Cause == providers.Credentials && failure.Status != 0:
		return fmt.Errorf("%w. Check the key, or run `maki auth login %s`", err, failure.Provider)
	case tooLarge(err):
		return fmt.Errorf("%w. It does not fit the model; send less, or choose a model with a larger window", err)
	}
	return err
}

// attempt is one model's try at the next reply.
type attempt struct {
	calls  []providers.Part
	finish providers.Finish
	shown  bool // Some text has reached the user.
}

// try gets and saves a reply from the model in use. If another model stands by, it retries less.
func (t *turn) try(a *attempt, standby bool) error {
	policy := func() providers.Retries { return t.retries(standby && !a.shown) }
	return t.retry(t.ctx, t.request.Model, policy, func() (err error) {
		defer t.endStreaming()
		reply := &replyRecord{ID: newMessageID(), Model: t.request.Model.Spec()}
		draft := providers.NewDraft(func(kind providers.Kind, text string) {
			a.shown = true
			t.showPiece(Text{MessageID: reply.ID, Text: text, Thought: kind == providers.ThoughtPart})
		})
		failure := t.stream(draft)
		if failure == nil {
			failure = t.silentCut(draft.Usage)
		}
		reply.Parts, reply.Usage = draft.Parts(), draft.Charge(t.request)
		a.finish = draft.Finish
		if failure != nil || a.finish == providers.Refused {
			// The model keeps what it said before a cancel, since the user may refer to it.
			reply.Parts = draft.Shown()
			reply.Abandoned = failure != nil && t.ctx.Err() == nil
		}
		if failure == nil || len(reply.Parts) > 0 || reply.Usage.Total() > 0 {
			a.calls, err = t.saveReply(reply)
		}
		return cmp.Or(err, failure)
	})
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
		seen[p.CallID] = true
		calls = append(calls, *p)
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
	t.warn("The images so far are now left out, as the model rejected them (%v).", failure)
	return t.commit(record{NoImages: true})
}

// leastOutput is the lowest that the cap on a reply is taken to make room for the prompt.
const leastOutput = 1024

// poisoned reports whether the prompt just sent would make every later request
// fail as this one did, unless it is withdrawn.
func (t *turn) poisoned(finish providers.Finish, err error) bool {
	fresh := t.prompted && t.state.lastPrompt >= t.state.conversation.Len()-2 && (t.state.lastPrompt > 0 || !t.state.folded)
	return fresh && (finish == providers.Refused || tooLarge(err))
}

// clearRequest gives the features their say before a model request.
func (s *Session) clearRequest(ctx context.Context, model providers.Model) error {
	for _, f := range s.features() {
		if f.BeforeRequest != nil {
			f.BeforeRequest(ctx, model)
		}
	}
	if s.parent != nil {
		return s.parent.clearRequest(model)
	}
	if _, halted := s.mailbox.look(runOf(ctx)); halted {
		return ErrHalted
	}
	return nil
}
