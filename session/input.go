package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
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
	c, args, ok := s.command(blocks)
	if !ok {
		s.post(entry{prompt: blocks, joined: done, started: done})
		return
	}
	call := &Invocation{Args: args, session: s, done: done}
	for _, b := range blocks {
		if b.Image != nil || b.Embedded {
			call.attached = append(call.attached, b)
		}
	}
	outcome := s.guard(func() (Stop, error) {
		if err := s.commit(record{User: &userRecord{UserMessage: UserMessage{newMessageID(), blocks}, Local: true}}); err != nil {
			return "", err
		}
		return EndTurn, s.invoke(c, call)
	})
	if !call.started {
		done(s.explain(outcome))
	}
}

// explain turns a mistake in a command into a message, which the user reads where they typed it.
func (s *Session) explain(outcome Outcome) Outcome {
	if mistake, ok := errors.AsType[InvalidError](outcome.Err); ok {
		outcome = s.guard(func() (Stop, error) { return EndTurn, s.answer("Error: " + mistake.Error()) })
		outcome.Mistaken = true
	}
	return outcome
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

// IsCommand reports whether a prompt is a slash command.
func (s *Session) IsCommand(blocks []Block) bool {
	_, _, ok := s.command(blocks)
	return ok
}

// Invoke runs a slash command that the user has given by other means than
// typing it. If it reports that work has started, done is called when that ends.
func (s *Session) Invoke(name, args string, done func(Outcome)) (started bool, err error) {
	c, ok := s.findCommand(name)
	if !ok {
		return false, Invalid("this session has no /%s", name)
	}
	call := &Invocation{Args: s.host.Secrets.Mask(args), session: s, done: done}
	err = s.invoke(c, call)
	return call.started, err
}

// Cancel stops the work for every prompt so far, and keeps reports from
// starting more until the next. It does not wait.
func (s *Session) Cancel() { s.mailbox.cancel() }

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
	if r, isNew = s.mailbox.post(s.ctx, e); isNew {
		s.background.Go(func() { s.run(r) })
	}
	return r, isNew
}

// Invocation is one use of a slash command.
type Invocation struct {
	Args string

	session  *Session
	done     func(Outcome)
	started  bool
	attached []Block
}

// Start has the runner ask the features for work: in the run under way, or else
// in a new one that keeps this command's prompt open. It returns that run's
// context, which is the one that the features' hooks get. What was attached to
// the command goes to the model. It must be called at most once, after all that can fail.
func (inv *Invocation) Start() context.Context {
	var r *run
	r, inv.started = inv.session.post(entry{prompt: inv.attached, started: inv.done})
	return r.ctx
}

// Defer has the command answered by slow work, which runs beside any turn until
// it ends or is cancelled. It is called in place of Start.
func (inv *Invocation) Defer(work func(context.Context) (string, error)) {
	s := inv.session
	ctx, cancel := context.WithCancel(s.ctx)
	inv.started = true
	s.mailbox.aside(inv, cancel)
	s.background.Go(func() {
		defer cancel()
		outcome := s.guard(func() (Stop, error) {
			answer, err := work(ctx)
			if ctx.Err() != nil && s.ctx.Err() == nil || errors.Is(err, context.Canceled) {
				return Cancelled, nil
			} else if err != nil {
				return "", err
			}
			return EndTurn, s.answer(answer)
		})
		s.mailbox.aside(inv, nil)
		inv.done(s.explain(outcome))
	})
}

func (s *Session) invoke(c Command, call *Invocation) error {
	answer, err := c.Run(call)
	if err != nil || answer == "" {
		return err
	}
	return s.answer(answer)
}

func (s *Session) answer(markdown string) error {
	return s.commit(record{Note: &noteRecord{ID: newMessageID(), Text: s.host.Secrets.Mask(markdown), Answer: true}})
}

func (s *Session) findCommand(name string) (Command, bool) {
	for _, c := range s.Commands() {
		if strings.EqualFold(c.Name, name) {
			return c, true
		}
	}
	return Command{}, false
}

// command returns the command that a prompt calls, if it calls one. Other text
// that starts with a slash, such as a path, is for the model.
func (s *Session) command(blocks []Block) (c Command, args string, ok bool) {
	first := slices.IndexFunc(blocks, func(b Block) bool { return b.plain() && strings.TrimSpace(b.Text) != "" })
	if first < 0 || !strings.HasPrefix(strings.TrimSpace(blocks[first].Text), "/") {
		return c, "", false
	}
	var line strings.Builder
	for _, b := range blocks[first:] {
		if b.plain() {
			line.WriteString(b.Text)
		} else if b.URI != "" {
			line.WriteString(" " + b.place() + " ") // A mention stands where it was typed.
		}
	}
	typed := strings.TrimSpace(line.String())[1:]
	name := typed[:strings.IndexFunc(typed+" ", unicode.IsSpace)]
	c, ok = s.findCommand(name)
	return c, strings.TrimSpace(typed[len(name):]), ok
}
