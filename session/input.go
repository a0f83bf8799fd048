package session

import (
	"context"
	"slices"
	"strings"
)

// Prompt takes a message from the user, and returns without waiting for the
// model. Done is called exactly once, after all events of the work. A slash
// command is answered at once, unless it starts work; other text that arrives
// during a turn joins it at the next step.
func (s *Session) Prompt(blocks []Block, done func(Outcome)) {
	blocks, err := s.accept(blocks)
	if err != nil {
		done(Outcome{Err: err})
		return
	}
	// The command may belong to something that has yet to load, or want to list it.
	name, _ := slashed(blocks)
	_, known := s.FindCommand(name)
	if name == "" || s.parent != nil || known && !s.Profile().Pending {
		for _, warning := range s.kit.Load().clashWarnings() { // The user may have meant a plugin's command.
			s.warnOnce(warning)
		}
		s.dispatch(blocks, done)
		return
	}
	s.aside(done, func(ctx context.Context) Outcome {
		err := s.safely(func() error { return s.Ready(ctx) })
		if ctx.Err() != nil {
			return Outcome{Stop: Cancelled}
		}
		if err != nil && !s.IsCommand(blocks) {
			return Outcome{Err: err}
		}
		ended := make(chan Outcome, 1)
		s.dispatch(blocks, func(o Outcome) { ended <- o })
		if ctx.Err() != nil {
			s.Cancel() // It came too early to reach this work.
		}
		return <-ended
	})
}

func (s *Session) dispatch(blocks []Block, done func(Outcome)) {
	if c, args, ok := s.command(blocks); ok {
		s.obey(c, args, blocks, done)
	} else {
		s.post(entry{prompt: blocks, joined: done, started: done})
	}
}

// Steer adds a message to the turn under way, and reports whether there was
// one. If not, and done is set, it starts one as Prompt does.
func (s *Session) Steer(blocks []Block, done func(Outcome)) (joined bool, err error) {
	if blocks, err = s.accept(blocks); err != nil {
		return false, err
	}
	r, isNew := s.post(entry{prompt: blocks, started: done, joinOnly: done == nil})
	return r != nil && !isNew, nil
}

// Cancel stops the work for every prompt so far, and keeps reports from
// starting more until the next. It does not wait.
func (s *Session) Cancel() { s.mailbox.cancel() }

// Busy reports whether a run is under way.
func (s *Session) Busy() bool { return s.mailbox.underWay() != nil }

func (s *Session) accept(blocks []Block) ([]Block, error) {
	if !slices.ContainsFunc(blocks, func(b Block) bool { return !b.plain() || strings.TrimSpace(b.Text) != "" }) {
		return nil, Invalid("the prompt is empty")
	}
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Text, blocks[i].URI = s.host.Secrets.Mask(blocks[i].Text), s.host.Secrets.Mask(blocks[i].URI)
	}
	return blocks, nil
}

func (s *Session) post(e entry) (r *run, isNew bool) {
	r, isNew = s.mailbox.post(s.ctx, e)
	if isNew {
		s.spawn(func() { s.run(r) })
	}
	return r, isNew
}

// screen takes a run's prompts through the features. Dropped says that there were some, and none is left.
func (s *Session) screen(ctx context.Context, r *run) (prompts [][]Block, dropped bool, err error) {
	taken := s.mailbox.take(r)
	for _, blocks := range taken {
		admitted, objection := s.filterPrompt(ctx, blocks)
		if objection == nil {
			prompts = append(prompts, admitted)
			continue
		}
		if err = s.commitUnsent(blocks); err == nil {
			err = s.Say("The message was not sent: " + objection.Error())
		}
	}
	return prompts, taken != nil && prompts == nil, err
}

// filterPrompt returns what the features make of a prompt, or the first objection to it.
func (s *Session) filterPrompt(ctx context.Context, blocks []Block) (_ []Block, objection error) {
	for _, f := range s.features() {
		if f.Admit == nil || s.parent != nil {
			continue
		}
		if blocks, objection = f.Admit(ctx, blocks); objection != nil {
			return nil, objection
		}
	}
	return s.accept(blocks)
}

// commitUnsent saves and shows a message of the user's that the model will not get.
func (s *Session) commitUnsent(blocks []Block) error {
	return s.commit(record{User: &userRecord{UserMessage: UserMessage{newMessageID(), blocks}, Local: true}})
}
