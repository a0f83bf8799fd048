package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"maki/internal/text"
)

// Invocation is one use of a slash command.
type Invocation struct {
	Args string

	session  *Session
	typed    string
	done     func(Outcome)
	attached []Block

	mu       sync.Mutex
	started  bool           // Something else will call done.
	deferred bool           // And that is the work of Defer,
	runs     []chan Outcome // which first waits for these.
}

// Start has the runner ask the features for work: in the run under way, or else
// in a new one that keeps this command's prompt open. It returns that run's
// context, which is the one that the features' hooks get. What was attached to
// the command goes to the model. Unless from deferred work, it must be called
// at most once, after all that can fail.
func (inv *Invocation) Start() context.Context { return inv.start(nil) }

// Send is Start with a message that the model gets in place of the command.
func (inv *Invocation) Send(message ...Block) error {
	message, err := inv.session.accept(message)
	if err != nil {
		return err
	}
	for i := range message {
		message[i].Unseen = true
	}
	if err := inv.session.SuggestTitle(inv.typed); err != nil {
		return err
	}
	inv.start(message)
	return nil
}

func (inv *Invocation) start(message []Block) context.Context {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	e := entry{prompt: append(message, inv.attached...), started: inv.done}
	inv.attached = nil
	if inv.deferred {
		ended := make(chan Outcome, 1)
		inv.runs = append(inv.runs, ended)
		e.started = func(o Outcome) { ended <- o }
	}
	if message != nil || inv.deferred {
		e.joined = e.started
	}
	r, isNew := inv.session.post(e)
	inv.started = inv.started || isNew || e.joined != nil
	return r.ctx
}

// Defer has the command answered by slow work, which runs beside any turn until
// it ends or is cancelled. If the work calls Start or Send, the prompt also waits for that run.
func (inv *Invocation) Defer(work func(context.Context) (string, error)) {
	s := inv.session
	inv.started, inv.deferred = true, true
	s.aside(inv.done, func(ctx context.Context) Outcome {
		outcome := s.explain(s.outcomeOf(func() (Stop, error) {
			answer, err := work(ctx)
			if ctx.Err() != nil && s.ctx.Err() == nil || errors.Is(err, context.Canceled) {
				return Cancelled, nil
			}
			if err != nil {
				return "", err
			}
			return EndTurn, s.Answer(answer)
		}))
		inv.mu.Lock()
		runs := inv.runs
		inv.mu.Unlock()
		if runs != nil && ctx.Err() != nil { // The run may have begun just after the cancel.
			s.Cancel()
		}
		for _, ended := range runs {
			if last := <-ended; outcome == (Outcome{Stop: EndTurn}) {
				outcome = last
			}
		}
		return outcome
	})
}

// aside does work for a prompt beside any run, until it ends or is cancelled.
func (s *Session) aside(done func(Outcome), work func(context.Context) Outcome) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.mailbox.beginAside(ctx, cancel)
	s.spawn(func() {
		defer cancel()
		outcome := work(ctx)
		s.mailbox.endAside(ctx)
		done(outcome)
	})
}

// obey runs a command that the user has typed.
func (s *Session) obey(c Command, args string, blocks []Block, done func(Outcome)) {
	call := &Invocation{Args: args, session: s, typed: titleOf(blocks), done: done}
	for _, b := range blocks {
		if b.Image != nil || b.Embedded {
			call.attached = append(call.attached, b)
		}
	}
	outcome := s.outcomeOf(func() (Stop, error) {
		if err := s.commitUnsent(blocks); err != nil {
			return "", err
		}
		return EndTurn, s.invoke(c, call)
	})
	if !call.taken() {
		done(s.explain(outcome))
	}
}

func (inv *Invocation) taken() bool {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.started
}

// explain turns a mistake in a command into a message, which the user reads where they typed it.
func (s *Session) explain(outcome Outcome) Outcome {
	if mistake, ok := errors.AsType[InvalidError](outcome.Err); ok {
		outcome = s.outcomeOf(func() (Stop, error) { return EndTurn, s.Answer("Error: " + mistake.Error()) })
		outcome.Mistaken = true
	}
	return outcome
}

// IsCommand reports whether a prompt is a slash command.
func (s *Session) IsCommand(blocks []Block) bool {
	_, _, ok := s.command(blocks)
	return ok
}

// Invoke runs a slash command that has been given by other means than typing
// it. If it reports that work has started, done is called when that ends.
func (s *Session) Invoke(name, args string, done func(Outcome)) (started bool, err error) {
	c, ok := s.FindCommand(name)
	if !ok {
		return false, Invalid("this session has no /%s", name)
	}
	call := &Invocation{Args: s.host.Secrets.Mask(args), session: s, typed: "/" + name, done: done}
	err = s.invoke(c, call)
	return call.taken(), err
}

func (s *Session) invoke(c Command, call *Invocation) error {
	answer, err := c.Run(call)
	if err != nil {
		return err
	}
	return s.Answer(answer)
}

// Answer is Say for the answer to a slash command, which may be empty.
func (s *Session) Answer(markdown string) error {
	if markdown == "" {
		return nil
	}
	return s.commit(record{Note: &noteRecord{ID: newMessageID(), Text: s.host.Secrets.Mask(markdown), Answer: true}})
}

// FindCommand returns the command of a name, in any case.
func (s *Session) FindCommand(name string) (Command, bool) {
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
	name, args := slashed(blocks)
	c, ok = s.FindCommand(name)
	if !ok {
		c, _ = s.FindCommand(strings.TrimSuffix(name, Bang))
		ok = c.Bang
		args = Bang + " " + args
	}
	return c, args, ok && (c.Takes == nil || c.Takes(args))
}

// slashed splits a prompt that starts with a slash. For any other the name is empty.
func slashed(blocks []Block) (name, args string) {
	first := slices.IndexFunc(blocks, func(b Block) bool { return b.plain() && strings.TrimSpace(b.Text) != "" })
	if first < 0 || !strings.HasPrefix(strings.TrimSpace(blocks[first].Text), "/") {
		return "", ""
	}
	var line strings.Builder
	for _, b := range blocks[first:] {
		if b.plain() {
			line.WriteString(b.Text)
		} else if b.URI != "" {
			line.WriteString(" " + b.place() + " ") // A mention stands where it was typed.
		}
	}
	return text.CutWord(strings.TrimSpace(line.String())[1:])
}
