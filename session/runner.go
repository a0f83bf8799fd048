package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"maki/internal/text"
	"maki/providers"
	"maki/tools"
)

// Stop is why work ended without an error.
type Stop string

// The reasons to stop.
const (
	EndTurn     Stop = "end_turn"
	MaxTokens   Stop = "max_tokens"
	MaxRequests Stop = "max_turn_requests"
	Refusal     Stop = "refusal"
	Cancelled   Stop = "cancelled"
)

// Outcome is the answer to a prompt: a Stop, or else an error.
type Outcome struct {
	Stop Stop
	Err  error
}

// Prompt takes a message from the user, and returns without waiting for the
// model. Done is called exactly once, after all events of the work. A slash
// command is answered at once; other text that arrives during a turn joins it
// at the next step.
func (s *Session) Prompt(blocks []Block, done func(Outcome)) {
	if !slices.ContainsFunc(blocks, func(b Block) bool { return !b.plain() || strings.TrimSpace(b.Text) != "" }) {
		done(Outcome{Err: Invalid("the prompt is empty")})
		return
	}
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Text, blocks[i].URI = s.host.Secrets.Mask(blocks[i].Text), s.host.Secrets.Mask(blocks[i].URI)
	}
	if c, args, ok := s.command(blocks); ok {
		done(s.guard(func() (Stop, error) { return EndTurn, s.runCommand(c, args, blocks) }))
	} else if r := s.mailbox.post(s.ctx, input{blocks: blocks}, done); r != nil {
		s.background.Go(func() { s.run(r) })
	}
}

// Cancel stops the work for every prompt so far. It does not wait.
func (s *Session) Cancel() { s.mailbox.cancel() }

func (s *Session) runCommand(c Command, args string, blocks []Block) error {
	if err := s.commit(record{User: &userRecord{UserMessage: UserMessage{newMessageID(), blocks}, Local: true}}); err != nil {
		return err
	}
	answer, err := c.Run(args)
	if err != nil {
		return err
	}
	return s.Say(answer)
}

// run does a run's work, saves whatever state that leaves, and answers.
func (s *Session) run(r *run) {
	if r.after != nil {
		<-r.after
	}
	outcome := s.guard(func() (Stop, error) {
		for {
			if stop, err := s.turn(r); err != nil || stop != EndTurn || s.mailbox.seal(r, false) {
				return stop, err
			}
		}
	})
	s.mailbox.seal(r, true)
	saved := s.guard(func() (Stop, error) { return "", s.tidy(r) })
	switch {
	case saved.Err != nil && (outcome.Err == nil || r.ctx.Err() != nil):
		outcome = saved
	case r.ctx.Err() != nil:
		outcome = Outcome{Stop: Cancelled} // Whatever error the abort raised.
	}
	if outcome.Err != nil {
		s.logger.Warn("turn failed", zap.Error(outcome.Err))
	}
	s.mailbox.end(r, outcome)
	if err := s.sync(); err != nil {
		s.show(Notice{Text: err.Error(), Warning: true})
	}
}

// tidy ends the calls that a run left open, and saves the prompts that it did not reach.
func (s *Session) tidy(r *run) error {
	reason := "The call was not run, because the turn failed."
	if r.ctx.Err() != nil {
		reason = cancelledCall
	}
	s.mu.Lock()
	err := s.endCallsLocked(reason, s.showLocked)
	for id := range s.state.showing { // Only if that could not be saved.
		delete(s.state.showing, id)
		s.showLocked(CallEnded{ID: id, Result: tools.Result{Text: "The result could not be saved: " + err.Error(), Failed: true}})
	}
	s.mu.Unlock()
	return errors.Join(err, s.admit(r, nil))
}

// guard keeps a defect in one piece of work from ending the process.
func (s *Session) guard(work func() (Stop, error)) (outcome Outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			s.logger.Error("panic", zap.Any("cause", cause), zap.StackSkip("stack", 1))
			outcome = Outcome{Err: fmt.Errorf("a defect in Maki ended this turn (%v); the session goes on, and the log has the details", cause)}
		}
	}()
	stop, err := work()
	if err != nil {
		return Outcome{Err: err}
	}
	return Outcome{Stop: stop}
}

// admit moves a run's inputs from the mailbox into the conversation, after a briefing if one is due.
func (s *Session) admit(r *run, briefing *userRecord) error {
	for _, in := range s.mailbox.take(r) {
		message := cmp.Or(briefing, &userRecord{UserMessage: UserMessage{ID: newMessageID()}})
		message.Blocks, briefing = in.blocks, nil
		if err := errors.Join(s.commit(record{User: message}), s.setTitle(titleOf(in.blocks), false)); err != nil {
			return err
		}
	}
	if briefing != nil && len(briefing.Notes) > 0 {
		return s.commit(record{User: briefing})
	}
	return nil
}

// turn is one exchange with a model: requests, and the calls that they ask
// for, until the model has no more to do.
type turn struct {
	*Session
	ctx          context.Context
	provider     providers.Provider
	request      providers.Request
	instructions string
}

// maxCutReplies is how many replies in a row may be cut off inside a call.
const maxCutReplies = 3

func (s *Session) turn(r *run) (Stop, error) {
	t, err := s.beginTurn(r.ctx)
	if err != nil {
		return "", err
	}
	for requests, cut := 0, 0; r.ctx.Err() == nil; requests++ {
		if limit := s.host.Settings.MaxTurns; limit > 0 && requests >= limit {
			s.show(Notice{Text: fmt.Sprintf("Stopped after %s, the limit set by --max-turns.", text.Count(limit, "model request"))})
			return MaxRequests, nil
		}
		if err := s.admit(r, s.briefing(t.instructions)); err != nil {
			return "", err
		}
		calls, finish, err := t.ask()
		if requests == 0 && t.poisoned(finish, err) {
			err = errors.Join(err, s.commit(record{Withdraw: true}))
		}
		switch {
		case err != nil:
			return "", err
		case finish == providers.Refused:
			return Refusal, nil
		case len(calls) == 0 && finish == providers.Truncated:
			return MaxTokens, nil
		case len(calls) == 0:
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

func (s *Session) beginTurn(ctx context.Context) (*turn, error) {
	s.mu.Lock()
	err := s.endCallsLocked(interrupted, s.showLocked) // Left by a full disk.
	s.mu.Unlock()
	if err = cmp.Or(err, s.reconfigure(ctx), ctx.Err()); err != nil {
		return nil, err
	}
	chosen := s.chosen()
	provider, model, err := s.setup.Load().catalog.Connect(ctx, chosen.Model)
	if err != nil {
		return nil, err
	}
	t := &turn{Session: s, ctx: ctx, provider: provider, instructions: s.instructions(), request: providers.Request{
		Model: model, Conversation: &s.state.conversation, Effort: model.Thinking.Snap(chosen.Effort), SessionID: s.ID,
	}}
	return t, s.enterEpoch(model, t.instructions)
}
