package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"maki/providers"
	"maki/tools"
)

// Delegation describes a subagent. It has its own conversation, which is not
// saved, and shares the session's workspace, rules and spending.
type Delegation struct {
	Name   string   // Names it to the user.
	Prompt PromptID // Also decides the tools, unless they are given.
	System string   // In place of that prompt.
	Tools  []*tools.Tool
	Model  string // Empty for the session's.
	Effort providers.Effort
	// Unattended denies what would be asked.
	Unattended bool
}

// Subagent is a session inside another. Its owner must close it.
type Subagent struct {
	ID string

	name       string
	unattended bool
	given      []*tools.Tool // Nil if it has the session's.
	parent     *Session
	child      *Session
	turn       sync.Mutex // Held during a prompt.

	mu       sync.Mutex
	caller   context.Context // Of the prompt under way.
	run      *run            // That it was last held to.
	equipped *kit            // The parent's, that its own was made from.
	progress func(string)
	answer   string
	mirrors  map[string]string // The calls that the parent shows too, and their ids there.
}

// Answer is what a subagent made of a prompt.
type Answer struct {
	Text  string // Its last message.
	Stop  Stop
	Spent providers.Usage
}

type taskKey struct{}

// TaskOf returns the id of the subagent that a context belongs to, or "".
func TaskOf(ctx context.Context) string {
	id, _ := ctx.Value(taskKey{}).(string)
	return id
}

// Delegate makes a subagent.
func (s *Session) Delegate(d Delegation) *Subagent {
	a := &Subagent{
		ID:         "task-" + newMessageID(),
		name:       d.Name,
		unattended: d.Unattended,
		given:      d.Tools,
		parent:     s,
		mirrors:    map[string]string{},
	}
	c := s.host.blank(Setup{ID: s.ID + "-" + a.ID, Client: a, SystemPrompt: d.System})
	c.parent, c.promptID, c.audience = a, d.Prompt, d.Prompt.Audience()
	c.roots, c.env, c.policy = s.roots, s.env.Fork(a.ID), s.policy
	c.ctx, c.cancel = context.WithCancel(context.WithValue(s.ctx, taskKey{}, a.ID))
	c.config.Store(s.config.Load())

	chosen := s.chosen()
	c.state.choices = choices{Mode: chosen.Mode, Model: cmp.Or(d.Model, chosen.Model), Effort: cmp.Or(d.Effort, chosen.Effort)}
	a.child = c
	a.equip()
	return a
}

// equip gives it the session's tools as they now are, since a search of its own may have loaded some.
func (a *Subagent) equip() {
	s, c := a.parent, a.child
	if s.kit.Load() == a.equipped {
		return
	}
	a.equipped = s.kit.Load()
	k := &kit{tools: s.Tools(c.audience)}
	if a.given != nil {
		k.tools = slices.Clone(a.given)
	}
	for i, t := range k.tools { // Whoever chose them has chosen for this audience.
		open := *t
		open.Audience = c.audience
		k.tools[i] = &open
	}
	for _, f := range s.features() {
		k.features = append(k.features, Feature{Frame: f.Frame, Guide: f.Guide, Filters: f.Filters})
	}
	c.kit.Store(k)
}

// Prompt has the subagent work on a message, and waits for its answer. It tells
// progress of each call. Within a run, ctx must be that run's, whose limits then hold.
func (a *Subagent) Prompt(ctx context.Context, message string, progress func(string)) (Answer, error) {
	a.turn.Lock()
	defer a.turn.Unlock()
	a.mu.Lock()
	a.caller, a.progress = ctx, progress
	a.run = a.parent.mailbox.underWay()
	a.answer = ""
	a.mu.Unlock()
	before := a.child.Spent()
	done := make(chan Outcome, 1)
	a.child.Prompt([]Block{{Text: message}}, func(o Outcome) { done <- o })
	defer context.AfterFunc(ctx, a.child.Cancel)()
	outcome := <-done
	answer := Answer{Stop: outcome.Stop, Spent: a.child.Spent().Minus(before)}
	a.mu.Lock()
	defer a.mu.Unlock()
	answer.Text = a.answer
	if outcome.Stop == Cancelled {
		return answer, context.Canceled
	}
	return answer, outcome.Err
}

// Send adds a message to the prompt under way, or else keeps it for the next.
func (a *Subagent) Send(message string) error {
	joined, err := a.child.Steer([]Block{{Text: message}}, nil)
	if !joined && err == nil {
		a.child.Report(Report{Text: message, Verbatim: true})
	}
	return err
}

// Close ends its work, and waits for that.
func (a *Subagent) Close() { a.child.stop() }

// clearRequest holds the subagent to the limits of the run that it works for or, in the background, of the latest one.
func (a *Subagent) clearRequest(model providers.Model) error {
	a.mu.Lock()
	a.run = cmp.Or(runOf(a.caller), a.parent.mailbox.underWay(), a.run)
	r := a.run
	a.mu.Unlock()
	if r == nil {
		return nil
	}
	err := a.parent.clearRequest(context.WithValue(r.ctx, taskKey{}, a.ID), model)
	if errors.Is(err, ErrHalted) {
		return errors.New("the subagent was stopped, as the session's work has been")
	}
	return err
}

// Event implements Client.
func (a *Subagent) Event(e Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch e := e.(type) {
	case Replied:
		a.answer = cmp.Or(providers.Join(e.Parts, providers.TextPart, ""), a.answer)
	case CallStarted:
		a.tell(e.Title)
	case Notice:
		a.tell(e.Text)
	case Text:
		if e.Own {
			a.tell(e.Text)
		}
	case CallEnded:
		a.equip()
		if id, shown := a.mirrors[e.ID]; shown {
			delete(a.mirrors, e.ID)
			a.parent.ShowFailure(a.parent.endApart(id, tools.Result{Text: e.Text, Failed: e.Failed, Diff: e.Diff, Exit: e.Exit}))
		}
	}
}

func (a *Subagent) tell(line string) {
	if a.progress != nil && line != "" {
		a.progress(line + "\n")
	}
}

// Ask implements Client. An editor takes questions only about calls that it
// knows, so the parent shows this one as its own.
func (a *Subagent) Ask(ctx context.Context, q Question) Choice {
	if a.unattended {
		return Unanswered
	}
	own := q.Call.ID
	q.Detail = join("\n\n", fmt.Sprintf("The subagent %q asks.", a.name), q.Detail)
	if a.parent.startApart(&q.Call) != nil {
		return Unanswered
	}
	a.mu.Lock()
	a.mirrors[own] = q.Call.ID
	caller := a.caller
	a.mu.Unlock()
	// With no prompt open it has a woken run's deadline, or it could keep every later question waiting.
	r := cmp.Or(runOf(caller), a.parent.mailbox.underWay(), &run{woken: true})
	return a.parent.ask(context.WithValue(ctx, runKey{}, r), q)
}

// root is the session that the user sees: s, unless that is a subagent's.
func (s *Session) root() *Session {
	if s.parent != nil {
		return s.parent.parent
	}
	return s
}
