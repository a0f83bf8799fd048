package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"maki/internal/text"
	"maki/providers"
)

// turn is one exchange with a model: requests, and the calls that they ask
// for, until the model has no more to do.
type turn struct {
	*Session
	run          *run
	ctx          context.Context
	provider     providers.Provider
	request      providers.Request
	instructions string
	repeats      repeats
	nudged       bool // The model has been asked again after an empty reply.
}

// maxCutReplies is how many replies in a row may be cut off inside a call.
const maxCutReplies = 3

func (s *Session) turn(r *run) (Stop, error) {
	t, err := s.beginTurn(r)
	if err != nil {
		return "", err
	}
	prompted, _ := s.mailbox.look(r)
	for requests, cut, nudge := 0, 0, false; r.ctx.Err() == nil; requests++ {
		if err := s.clearRequest(r.ctx, t.request.Model); err != nil {
			return "", err
		}
		if reason := t.exhausted(requests); reason != "" {
			return MaxRequests, s.Say(reason)
		}
		briefing := t.briefing()
		if nudge {
			briefing.Notes, nudge = append(briefing.Notes, Note("Your reply was empty. Go on, or say where things stand.")), false
		}
		if err := s.admit(r, briefing); err != nil {
			return "", err
		}
		if !t.awaitsReply() { // What called for this turn has been withdrawn.
			return EndTurn, nil
		}
		calls, finish, err := t.ask()
		if requests == 0 && t.poisoned(finish, err) {
			if err != nil {
				err = fmt.Errorf("%w. Your last message will not be sent again", err)
			}
			err = errors.Join(err, s.commit(record{Withdraw: true}))
		}
		switch {
		case err != nil:
			return "", err
		case finish == providers.Refused:
			return Refusal, nil
		case len(calls) == 0 && finish == providers.Truncated:
			return MaxTokens, nil
		case len(calls) == 0 && !t.awaitsReply():
			return EndTurn, nil
		case len(calls) == 0 && !t.nudged:
			t.nudged, nudge = true, true
			continue
		case len(calls) == 0 && requests == 1 && prompted:
			return "", &providers.Error{Provider: t.request.Model.Provider, Message: "the model's reply was empty, twice"}
		case len(calls) == 0: // It has worked, or was only told to go on, and has nothing to add.
			s.show(Notice{Text: "The model ended its turn without a word."})
			return EndTurn, nil
		}
		if err := t.runCalls(calls, finish == providers.Truncated); err != nil {
			return "", err
		}
		if cut++; finish != providers.Truncated {
			cut = 0
		} else if cut == maxCutReplies {
			return MaxTokens, nil
		}
	}
	return Cancelled, nil
}

func (s *Session) beginTurn(r *run) (*turn, error) {
	s.mu.Lock()
	err := s.endCallsLocked(interrupted, s.showLocked) // Left by a full disk.
	s.mu.Unlock()
	if r.woken && r.requests == 0 {
		err = cmp.Or(err, s.Say("A background report has woken Maki. Send any message to interrupt it."))
	}
	if err = cmp.Or(err, s.reconfigure(r.ctx), r.ctx.Err()); err != nil {
		return nil, err
	}
	chosen := s.chosen()
	provider, model, err := s.connect(r.ctx, chosen.Model)
	if err != nil {
		return nil, err
	}
	t := &turn{Session: s, run: r, ctx: r.ctx, provider: provider, instructions: s.instructions(), request: providers.Request{
		Model: model, Conversation: &s.state.conversation, Effort: model.Thinking.Snap(chosen.Effort), SessionID: s.ID,
	}}
	return t, s.enterEpoch(model, t.instructions)
}

// exhausted counts a request, and says why it may not be made, if it may not.
func (t *turn) exhausted(requests int) (reason string) {
	t.run.requests++
	switch limit := t.host.Settings.MaxTurns; {
	case t.repeats.stuck():
		return fmt.Sprintf("Stopped: the model made the same call, with the same result, %d times running.", maxRepeats)
	case limit > 0 && requests >= limit:
		return fmt.Sprintf("Stopped after %s, the limit set by --max-turns.", text.Count(limit, "model request"))
	case t.run.woken && (t.run.requests > maxWokenRequests || t.mailbox.countWoken() > maxUnattendedRequests):
		return "Stopped: that is as much as Maki does unprompted. Send a message to go on."
	}
	return ""
}

func (t *turn) awaitsReply() bool {
	c := &t.state.conversation
	return c.Len() > 0 && c.Message(c.Len()-1).Role != providers.Assistant
}

// briefing returns a user record that tells the model what has changed since it was last told.
func (t *turn) briefing() *userRecord {
	r := new(userRecord)
	if mode := t.chosen().Mode; mode != cmp.Or(t.state.toldMode, BuildMode) {
		r.Mode, r.Notes = mode, append(r.Notes, t.modeNote(mode))
	}
	if now := digest(t.instructions); now != t.state.toldInstructions {
		r.Instructions = now
		r.Notes = append(r.Notes, Note("The instruction files have changed. These replace the earlier ones."+cmp.Or(t.instructions, " There are none now.")))
	}
	for _, f := range t.features {
		if f.Brief == nil {
			continue
		}
		if note := f.Brief(t.ctx); note != "" {
			r.Notes = append(r.Notes, note)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r.Reports = len(t.state.reports)
	return r
}
