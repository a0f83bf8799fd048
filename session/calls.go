package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"maki/internal/text"
	"maki/providers"
	"maki/tools"
)

// maxParallelCalls bounds the calls that run side by side.
const maxParallelCalls = 8

const cancelledCall = "The user cancelled the turn before this call could finish."

// Use is a tool call as features see it.
type Use struct {
	ID   string
	Name string
	Tool *tools.Tool // Nil if there is none of that name.
	Args string
	// Ask, if a filter sets it, has the user asked whatever the rules allow, and says why.
	Ask string

	Task     string // The subagent that made it, if one did.
	Audience tools.Audience
	Depth    int  // 0 unless another call made it,
	Compact  bool // which then may want no more of the output than a model gets.

	session *Session
}

type useKey struct{}

// UseOf returns the call that a context belongs to, or nil.
func UseOf(ctx context.Context) *Use {
	u, _ := ctx.Value(useKey{}).(*Use)
	return u
}

// Env is the world of the agent that made the call.
func (u *Use) Env() *tools.Env { return u.session.env }

// call is a tool call on its way to a result.
type call struct {
	CallStarted
	use      *Use
	prepared *tools.Call
	mistake  error   // Why it cannot run, if it cannot.
	approved bool    // The user asked for it themselves.
	repeat   *repeat // Nil unless the model made it.
}

// runCalls answers a reply's calls. Neighbours that only read run side by side;
// any other waits for those before it, and is prepared only then, so that it is
// judged on the files as they have become. Cut says that the last was cut short.
func (t *turn) runCalls(parts []providers.Part, cut bool) error {
	var (
		running sync.WaitGroup
		slots   = make(chan struct{}, maxParallelCalls)
		errs    = make([]error, len(parts))
		failed  atomic.Bool
	)
	defer running.Wait() // Even after a panic.
	t.repeats.expect(parts)
	for i, part := range parts {
		use := t.newUse(part.CallID, part.Name, part.Args)
		parallel := len(parts) > 1 && use.Tool != nil && (use.Tool.ReadOnly || use.Tool.Parallel)
		if !parallel {
			running.Wait()
		}
		if t.ctx.Err() != nil || failed.Load() {
			break
		}
		c := t.prepare(t.ctx, use)
		c.repeat = &t.repeats.calls[i]
		if cut && i == len(parts)-1 {
			c.mistake = errors.New("the reply reached its length limit inside this call, so it was not run; do the work in smaller steps")
		}
		errs[i] = t.commit(record{Call: &c.CallStarted})
		if errs[i] != nil {
			break
		}
		finish := func() {
			errs[i] = t.safely(func() error {
				_, err := t.finish(t.ctx, c)
				return err
			})
			if errs[i] != nil {
				failed.Store(true)
			}
		}
		if !parallel {
			finish()
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			finish()
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (s *Session) newUse(id, name, args string) *Use {
	u := &Use{ID: id, Name: name, Args: args, Audience: s.audience, session: s}
	if t := tools.Find(s.kit.Load().tools, name); t != nil && t.Serves(s.audience) {
		u.Tool = t
	}
	if s.parent != nil {
		u.Task = s.parent.ID
	}
	return u
}

func (s *Session) prepare(ctx context.Context, u *Use) *call {
	c := &call{use: u, CallStarted: CallStarted{ID: u.ID, Name: u.Name, Kind: tools.Other, View: tools.View{Title: u.Name}}}
	if u.Tool == nil {
		c.mistake = fmt.Errorf("unknown tool %q; the tools are %s", text.Line(u.Name, 80), strings.Join(s.ToolNames(), ", "))
		return c
	}
	c.Kind = u.Tool.Kind
	for _, f := range s.features() {
		if f.Rewrite != nil && c.mistake == nil {
			c.mistake = f.Rewrite(ctx, u)
		}
	}
	if c.mistake == nil {
		c.prepared, c.mistake = u.Tool.Prepare(s.env, u.Args)
	}
	if c.mistake == nil {
		c.View = c.prepared.View
		c.Title = s.host.Secrets.Mask(c.Title)
	}
	return c
}

// finish takes an announced call through the gate, runs it, and saves its
// result. Its error is one that must end the turn.
func (s *Session) finish(ctx context.Context, c *call) (result tools.Result, err error) {
	ctx = context.WithValue(ctx, useKey{}, c.use)
	failure := c.mistake
	if failure == nil {
		if failure, err = s.authorize(ctx, c); err != nil {
			return result, err
		}
	}
	ended := &CallEnded{ID: c.ID, Refused: failure != nil}
	failure = cmp.Or(ctx.Err(), failure)
	if failure == nil {
		if err := s.beginCall(c); err != nil {
			return result, err
		}
		result, failure = c.prepared.Run(ctx, func(text string) { s.show(CallOutput{c.ID, s.host.Secrets.Mask(text)}) })
	}
	if errors.Is(failure, context.Canceled) {
		result = tools.Result{Text: cancelledCall, Failed: true}
	} else if failure != nil {
		result = tools.Result{Text: "Error: " + failure.Error(), Failed: true}
	}
	for _, f := range s.features() {
		if f.Review != nil && !ended.Refused && !c.approved && ctx.Err() == nil {
			result.Text = s.host.Secrets.Mask(result.Text)
			f.Review(ctx, c.use, &result)
		}
	}
	result.Text = s.host.Secrets.Mask(result.Text)
	ended.Result = result
	ended.Fingerprint = resultFingerprint(cmp.Or(result.Gist, result.Text))
	if c.repeat != nil {
		ended.Text += c.repeat.observe(ended.Fingerprint)
		ended.Fingerprint ^= c.repeat.call
	}
	return result, s.commit(record{Result: ended})
}

// beginCall tells the features and the client that a permitted call is about to run.
func (s *Session) beginCall(c *call) error {
	if !c.use.Tool.ReadOnly { // After a power cut, the log must still show that this call began.
		if err := s.root().sync(); err != nil {
			return err
		}
	}
	for _, f := range s.features() {
		if f.Running != nil {
			f.Running(c.use, c.prepared)
		}
	}
	s.show(CallRunning{c.ID})
	return nil
}

// Perform runs a call that the user has asked for themselves, within a run. It
// shows like one of the model's, and asks nothing, but deny rules still apply.
func (s *Session) Perform(ctx context.Context, tool *tools.Tool, prepared *tools.Call) (tools.Result, error) {
	id := newOwnCallID()
	return s.announceAndFinish(ctx, &call{
		CallStarted: CallStarted{ID: id, Name: tool.Name, Kind: tool.Kind, View: prepared.View},
		use:         &Use{ID: id, Name: tool.Name, Tool: tool, session: s},
		prepared:    prepared,
		approved:    true,
	})
}

// newOwnCallID names a call that no reply has made.
func newOwnCallID() string { return "own_" + newMessageID() }

// maxDepth bounds calls that make calls.
const maxDepth = 8

// Call makes a call from within u, which passes the filters and the gate as the model's do.
func (u *Use) Call(ctx context.Context, name, args string, compact bool) (tools.Result, error) {
	if u.Depth >= maxDepth {
		return tools.Result{}, fmt.Errorf("calls are nested more than %d deep", maxDepth)
	}
	inner := u.session.newUse(newOwnCallID(), name, args)
	inner.Depth, inner.Compact = u.Depth+1, compact
	return u.session.announceAndFinish(ctx, u.session.prepare(ctx, inner))
}

func (s *Session) announceAndFinish(ctx context.Context, c *call) (tools.Result, error) {
	if err := s.commit(record{Call: &c.CallStarted}); err != nil {
		return tools.Result{}, err
	}
	return s.finish(ctx, c)
}

// startApart announces a call that no run owns, and gives it an id.
func (s *Session) startApart(c *CallStarted) error {
	c.ID = newOwnCallID()
	c.Kind = cmp.Or(c.Kind, tools.Other)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apart[c.ID] = true
	return s.commitLocked(record{Call: c})
}

func (s *Session) endApart(id string, result tools.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.apart, id)
	return s.commitLocked(record{Result: &CallEnded{ID: id, Result: result}})
}
