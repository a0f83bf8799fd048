package session

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"maki/internal/text"
	"maki/providers"
)

// ask gets and saves the model's next reply, retrying what may pass, and returns its calls.
func (t *turn) ask() (calls []providers.Part, finish providers.Finish, err error) {
	for retries := 0; ; retries++ {
		reply := &replyRecord{ID: newMessageID(), Model: t.request.Model.Spec()}
		draft := providers.NewDraft(func(kind providers.Kind, text string) {
			t.show(Text{MessageID: reply.ID, Text: text, Thought: kind == providers.ThoughtPart})
		})
		failure := t.provider.Stream(t.ctx, t.request, draft)
		reply.Parts, reply.Usage = draft.Parts(), draft.Usage
		if failure != nil || draft.Finish == providers.Refused {
			// The model keeps what it said before a cancel, since the user may refer to it.
			reply.Parts, reply.Abandoned = draft.Shown(), failure != nil && t.ctx.Err() == nil
		}
		if failure == nil || len(reply.Parts) > 0 || reply.Usage.Total() > 0 {
			if calls, err = t.saveReply(reply); err != nil || failure == nil {
				return calls, draft.Finish, err
			}
		}
		wait, err := providers.Backoff(failure, retries)
		if err != nil {
			return nil, 0, advise(err)
		}
		t.show(Notice{Text: t.host.Secrets.Mask(fmt.Sprintf("%v. Retrying in %v.", failure, wait.Round(100*time.Millisecond))), Warning: true})
		select {
		case <-time.After(wait):
		case <-t.ctx.Done():
			return nil, 0, t.ctx.Err()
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

func (t *turn) saveReply(reply *replyRecord) (calls []providers.Part, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range reply.Parts {
		p := &reply.Parts[i]
		if p.Kind != providers.CallPart {
			continue
		}
		// Editors need ids that are unique in the session, and every wire must accept them.
		repeated := t.state.callIDs[p.CallID] || slices.ContainsFunc(calls, func(c providers.Part) bool { return c.CallID == p.CallID })
		if repeated || !text.IsName(p.CallID, 64) {
			p.CallID = "call_" + newMessageID()
		}
		if !text.IsName(p.Name, 64) {
			p.Name = "invalid_name"
		}
		calls = append(calls, *p)
	}
	if reply.Usage.Total() > 0 {
		reply.Usage = reply.Usage.At(t.request.Model.Price)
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
	hasImage := slices.ContainsFunc(t.state.conversation.Message(t.state.lastUser).Parts, func(p providers.Part) bool { return p.Image != nil })
	return finish == providers.Refused || providers.Overflow.Is(err) || providers.Rejected.Is(err) && hasImage
}
