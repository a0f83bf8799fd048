package session

import (
	"context"
	"errors"
	"fmt"
)

// compactRequest is a /compact that the runner has yet to serve.
type compactRequest struct {
	guidance string
	run      context.Context
	alone    bool // The run is for it alone, and so may fail with it.
}

// compactCommand is /compact. The runner does the work, at its next chance.
func (s *Session) compactCommand(inv *Invocation) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	run := inv.Start()
	s.compactAsked = &compactRequest{inv.Args, run, inv.taken()}
	return "", nil
}

func (s *Session) wantsCompaction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.compactAsked != nil && s.compactAsked.run.Err() == nil
}

func (s *Session) takeCompactRequest() (asked *compactRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.compactAsked != nil && s.compactAsked.run.Err() == nil {
		asked, s.compactAsked = s.compactAsked, nil
	}
	return asked
}

// compactBetweenTurns serves /compact when no request is about to be made.
func (s *Session) compactBetweenTurns(r *run) error {
	asked := s.takeCompactRequest()
	if asked == nil {
		return nil
	}
	t, err := s.beginTurn(r)
	if err == nil {
		err = t.use(t.catalog.Healthiest(t.models)[0])
	}
	if err != nil {
		return err
	}
	return t.compactOnRequest(asked)
}

func (t *turn) compactOnRequest(asked *compactRequest) error {
	before := t.state.size()
	older, keep := t.split(t.model.Window / 4)
	if len(older) == 0 {
		return t.Answer("There is nothing to compact.")
	}
	t.planCompaction(Manual, before, asked.guidance)
	if t.plan.Skip {
		return t.Answer("A plugin has skipped the compaction.")
	}
	summary, err := t.summarize(older, t.model.Window/2)
	if err != nil {
		err = fmt.Errorf("the conversation is unchanged, as it could not be summarised: %w", err)
		if asked.alone || errors.Is(err, ErrHalted) || t.ctx.Err() != nil {
			return err
		}
		t.warn("%v", err)
		return nil
	}
	if err := t.fold(summary, keep); err != nil {
		return err
	}
	t.show(Compacted{before, t.state.size(), t.model.Window, summary})
	t.showOptions()
	return t.Answer(fmt.Sprintf("Compacted the conversation from about %d to %d tokens. The full history is still saved.", before, t.state.size()))
}
