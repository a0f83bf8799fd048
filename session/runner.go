package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"maki/internal/config"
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
	Stop     Stop
	Err      error
	Mistaken bool // The prompt was a command that could not be obeyed, and the user has been told why.
}

// run does a run's work, saves whatever state that leaves, and answers.
func (s *Session) run(r *run) {
	if r.after != nil {
		<-r.after
	}
	outcome := s.outcomeOf(func() (Stop, error) { return s.work(r) })
	s.mailbox.abandon(r)
	unsaved := s.safely(func() error { return s.tidy(r) })
	switch {
	case unsaved != nil && (outcome.Err == nil || r.ctx.Err() != nil):
		outcome = Outcome{Err: unsaved}
	case r.ctx.Err() != nil:
		outcome = Outcome{Stop: Cancelled} // Whatever error the abort raised.
	}
	if outcome.Err != nil {
		s.logger.Warn("turn failed", zap.Error(outcome.Err))
	}
	for _, f := range s.features() {
		if f.AfterRun != nil {
			_ = s.safely(func() error { // A panic is logged, and the outcome stands.
				f.AfterRun(r.ctx, outcome)
				return nil
			})
		}
	}
	if r.woken {
		s.ShowFailure(outcome.Err)
	}
	if r.model != "" && s.parent == nil && r.model == s.Catalog().Describe(s.ModelSpec()).Spec() {
		s.remember(r.model)
	}
	s.mailbox.end(r, outcome)
	s.ShowFailure(s.sync())
}

// work takes turns for as long as there is reason to.
func (s *Session) work(r *run) (stop Stop, err error) {
	for stop = EndTurn; err == nil && (stop == EndTurn || stop == MaxTokens) && s.next(r); {
		if s.wantsCompaction() {
			err = s.compactBetweenTurns(r)
		} else {
			stop, err = s.turn(r)
		}
		if errors.Is(err, ErrHalted) {
			stop, err = EndTurn, nil
		}
	}
	if _, halted := s.mailbox.look(r); halted && stop == MaxTokens {
		stop = EndTurn
	}
	return stop, err
}

// next waits until there is reason for another turn. It returns false once the
// run is cancelled, or has nothing to wait for and is sealed.
func (s *Session) next(r *run) bool {
	for r.ctx.Err() == nil {
		select {
		case <-r.nudged:
		default:
		}
		if s.wantsCompaction() {
			return true
		}
		// In this order, since what is expected posts its last report before it goes.
		pending := Pending{Expected: s.expected(), Report: s.wakeDue()}
		pending.Prompt, _ = s.mailbox.look(r)
		if pending.Report && !pending.Prompt {
			s.gather(r.ctx)
		}
		drive := s.drive(r, pending)
		switch prompted, halted := s.mailbox.look(r); {
		case halted:
			drive = Drive{}
		case prompted:
			return true
		case drive.Go, pending.Report && s.Wakes():
			return true
		case drive.Until.IsZero() && s.wake() == config.WakeHold:
			drive.Until = s.hold(r)
		}
		if drive.Until.IsZero() {
			if s.mailbox.seal(r) {
				return false
			}
			continue
		}
		s.ShowFailure(s.sync()) // The wait may be long.
		select {
		case <-r.nudged:
		case <-r.ctx.Done():
		case <-time.After(time.Until(drive.Until)):
		}
	}
	return false
}

// drive asks the features what they want of a run.
func (s *Session) drive(r *run, pending Pending) (all Drive) {
	for _, f := range s.features() {
		if f.Drive == nil {
			continue
		}
		d := f.Drive(r.ctx, pending)
		all.Go = all.Go || d.Go
		if all.Until.IsZero() || !d.Until.IsZero() && d.Until.Before(all.Until) {
			all.Until = d.Until
		}
	}
	return all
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
		if !s.apart[id] {
			delete(s.state.showing, id)
			s.showLocked(CallEnded{ID: id, Result: tools.Result{Text: "The result could not be saved: " + err.Error(), Failed: true}})
		}
	}
	s.mu.Unlock()
	prompts, _, unscreened := s.screen(context.WithoutCancel(r.ctx), r)
	return errors.Join(err, unscreened, s.admit(prompts, &userRecord{}))
}

// safely keeps a defect in one piece of work from ending the process.
func (s *Session) safely(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.logger.Error("panic", zap.Any("cause", cause), zap.StackSkip("stack", 1))
			err = fmt.Errorf("a defect in Maki ended this turn (%v); the session goes on, and the log has the details", cause)
		}
	}()
	return work()
}

// outcomeOf is safely for work that answers a prompt.
func (s *Session) outcomeOf(work func() (Stop, error)) Outcome {
	var stop Stop
	err := s.safely(func() (err error) {
		stop, err = work()
		return err
	})
	if err != nil {
		return Outcome{Err: err}
	}
	return Outcome{Stop: stop}
}

// admit adds a briefing to the conversation, with some prompts.
func (s *Session) admit(prompts [][]Block, briefing *userRecord) error {
	if prompts == nil && (briefing.Notes != nil || briefing.Reports > 0) {
		return s.commit(record{User: briefing})
	}
	for _, blocks := range prompts {
		briefing.UserMessage = UserMessage{newMessageID(), blocks}
		if err := cmp.Or(s.commit(record{User: briefing}), s.SuggestTitle(titleOf(blocks))); err != nil {
			return err
		}
		briefing = new(userRecord)
	}
	return nil
}
