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

// maxParallelCalls bounds the read-only calls that run side by side.
const maxParallelCalls = 8

const cancelledCall = "The user cancelled the turn before this call could finish."

// call is a tool call on its way to a result.
type call struct {
	CallStarted
	tool     *tools.Tool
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
		tool := findTool(t.tools, part.Name)
		parallel := len(parts) > 1 && tool != nil && tool.ReadOnly
		if !parallel {
			running.Wait()
		}
		if t.ctx.Err() != nil || failed.Load() {
			break
		}
		c := t.prepare(tool, part)
		c.repeat = &t.repeats.calls[i]
		if cut && i == len(parts)-1 {
			c.mistake = errors.New("the reply reached its length limit inside this call, so it was not run; do the work in smaller steps")
		}
		if errs[i] = t.commit(record{Call: &c.CallStarted}); errs[i] != nil {
			break
		}
		finish := func() {
			errs[i] = t.guard(func() (Stop, error) {
				_, err := t.finish(t.ctx, c)
				return "", err
			}).Err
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

func (s *Session) prepare(tool *tools.Tool, part providers.Part) *call {
	c := &call{tool: tool, CallStarted: CallStarted{ID: part.CallID, Name: part.Name, Kind: tools.Other, View: tools.View{Title: part.Name}}}
	if tool == nil {
		c.mistake = fmt.Errorf("unknown tool %q; the tools are %s", text.Line(part.Name, 80), strings.Join(s.ToolNames(), ", "))
		return c
	}
	c.Kind = tool.Kind
	if c.prepared, c.mistake = tool.Prepare(s.env, part.Args); c.mistake == nil {
		c.View = c.prepared.View
		c.Title = s.host.Secrets.Mask(c.Title)
	}
	return c
}

// finish takes an announced call through the gate, runs it, and saves its
// result. Its error is one that must end the turn.
func (s *Session) finish(ctx context.Context, c *call) (result tools.Result, err error) {
	failure := c.mistake
	if failure == nil {
		if failure, err = s.authorize(ctx, c); err != nil {
			return result, err
		}
	}
	ended := &CallEnded{ID: c.ID, Refused: failure != nil}
	if failure = cmp.Or(ctx.Err(), failure); failure == nil {
		// After a power cut, the log must still show that this call began.
		if !c.tool.ReadOnly {
			if err := s.sync(); err != nil {
				return result, err
			}
		}
		s.show(CallRunning{c.ID})
		result, failure = c.prepared.Run(ctx, func(text string) { s.show(CallOutput{c.ID, text}) })
	}
	if errors.Is(failure, context.Canceled) {
		result = tools.Result{Text: cancelledCall, Failed: true}
	} else if failure != nil {
		result = tools.Result{Text: "Error: " + failure.Error(), Failed: true}
	}
	result.Text = s.host.Secrets.Mask(result.Text)
	if ended.Result, ended.Print = result, resultPrint(cmp.Or(result.Gist, result.Text)); c.repeat != nil {
		ended.Text += c.repeat.observe(ended.Print)
		ended.Print ^= c.repeat.call
	}
	return result, s.commit(record{Result: ended})
}
