// Package headless runs one prompt with nobody watching, and reports it as
// text or in the JSON that Claude Code's -p prints.
//
// It may import session, session/goal, providers and internal.
package headless

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"maki/internal/jsonx"
	"maki/internal/secret"
	"maki/internal/text"
	"maki/providers"
	"maki/session"
	"maki/session/goal"
)

// Format is a way of reporting.
type Format string

// The formats.
const (
	Text       Format = "text"
	JSON       Format = "json"
	StreamJSON Format = "stream-json"
)

// Printer is a session.Client that answers no question.
type Printer struct {
	Format  Format
	Verbose bool // Name each call on Log.
	Out     io.Writer
	Log     io.Writer
	Secrets *secret.Set

	mu        sync.Mutex // Background work has events between prompts.
	sessionID string
	result    Result
	writeErr  error
}

// Silent returns a Printer for a caller that wants only the Result.
func Silent(secrets *secret.Set) *Printer {
	return &Printer{Format: Text, Out: io.Discard, Log: io.Discard, Secrets: secrets}
}

// Result is the last object of the JSON formats.
type Result struct {
	Type       string       `json:"type"`
	Subtype    string       `json:"subtype"`
	IsError    bool         `json:"is_error"`
	DurationMS int64        `json:"duration_ms"`
	NumTurns   int          `json:"num_turns"`
	Result     string       `json:"result"`
	StopReason session.Stop `json:"stop_reason,omitzero"`
	SessionID  string       `json:"session_id"`
	Cost       float64      `json:"total_cost_usd"`
	Usage      usage        `json:"usage"`
	Goal       *Goal        `json:"goal,omitzero"` // Only if this prompt worked on one.

	spent providers.Usage
}

// Goal is how a goal ended.
type Goal struct {
	Objective string      `json:"objective"`
	Status    goal.Status `json:"status"`
	Summary   string      `json:"summary,omitzero"`
	turns     int
}

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
}

func usageOf(u providers.Usage) usage { return usage{u.Input, u.Output, u.CacheWrite, u.CacheRead} }

type initLine struct {
	Type      string   `json:"type"`
	Subtype   string   `json:"subtype"`
	SessionID string   `json:"session_id"`
	Dir       string   `json:"cwd"`
	Model     string   `json:"model"`
	Tools     []string `json:"tools"`
}

type messageLine struct {
	Type    string `json:"type"`
	Message struct {
		ID      string  `json:"id,omitzero"`
		Role    string  `json:"role"`
		Model   string  `json:"model,omitzero"`
		Content []block `json:"content"`
		Usage   usage   `json:"usage,omitzero"`
	} `json:"message"`
	SessionID string `json:"session_id"`
}

type block struct {
	Type      string    `json:"type"`
	Text      string    `json:"text,omitzero"`
	Thinking  string    `json:"thinking,omitzero"`
	ID        string    `json:"id,omitzero"`
	Name      string    `json:"name,omitzero"`
	Input     jsonx.Raw `json:"input,omitzero"`
	ToolUseID string    `json:"tool_use_id,omitzero"`
	Content   string    `json:"content,omitzero"`
	IsError   bool      `json:"is_error,omitzero"`
}

// Run sends the prompt to a session whose client is p, and waits for the end.
// The end of ctx cancels the work.
func (p *Printer) Run(ctx context.Context, s *session.Session, prompt []session.Block) (session.Outcome, Result) {
	began, before := time.Now(), s.Spent()
	first := initLine{"system", "init", s.ID, s.Dir(), "", nil}
	if p.Format == StreamJSON {
		first.Model, first.Tools = s.Options().Model.Spec(), s.ToolNames()
	}
	p.begin(first)
	done := make(chan session.Outcome, 1)
	s.Prompt(prompt, func(o session.Outcome) { done <- o })
	defer context.AfterFunc(ctx, s.Cancel)()
	outcome := <-done
	spent := s.Spent().Minus(before)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.result.spent, p.result.DurationMS = spent, time.Since(began).Milliseconds()
	result := p.report(outcome)
	if p.writeErr != nil {
		outcome = session.Outcome{Err: p.writeErr}
	}
	return outcome, result
}

func (p *Printer) begin(first initLine) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessionID, p.result = first.SessionID, Result{}
	switch p.Format {
	case Text:
		fmt.Fprintln(p.Log, "session:", p.sessionID)
	case StreamJSON:
		p.print(first)
	}
}

// GoalStatus is that of the goal that the prompt worked on, if any.
func (r Result) GoalStatus() goal.Status { return cmp.Or(r.Goal, new(Goal)).Status }

// Fail reports a prompt that could not even start, so that a script which
// reads JSON always gets some.
func (p *Printer) Fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.report(session.Outcome{Err: err})
}

func (p *Printer) report(outcome session.Outcome) Result {
	r := p.result
	r.Type, r.Subtype, r.SessionID, r.StopReason = "result", "success", p.sessionID, outcome.Stop
	r.Cost, r.Usage = r.spent.Cost, usageOf(r.spent)
	if r.IsError = outcome.Stop != session.EndTurn || outcome.Mistaken; r.Goal != nil {
		r.IsError = r.Goal.Status != goal.Complete || outcome.Err != nil || outcome.Stop == session.Cancelled
		r.Result = cmp.Or(r.Result, r.Goal.Summary)
	}
	switch {
	case outcome.Err != nil:
		r.Subtype, r.Result = "error_during_execution", p.Secrets.Mask(outcome.Err.Error())
	case r.IsError && outcome.Stop == session.MaxRequests:
		r.Subtype = "error_max_turns"
	case r.IsError:
		r.Subtype = "error_during_execution"
	}
	switch {
	case p.Format != Text:
		p.print(r)
	case outcome.Mistaken:
		fmt.Fprintln(p.Log, r.Result)
	case outcome.Err == nil && r.Result != "":
		_, p.writeErr = fmt.Fprintln(p.Out, strings.TrimRight(r.Result, "\n"))
	}
	return r
}

func (p *Printer) print(v any) {
	if _, err := p.Out.Write(append(jsonx.Append(nil, v), '\n')); err != nil {
		p.writeErr = err
	}
}

func (p *Printer) stream(role string, line messageLine) {
	if line.Type, line.Message.Role, line.SessionID = role, role, p.sessionID; p.Format == StreamJSON {
		p.print(line)
	}
}

// Event implements session.Client.
func (p *Printer) Event(e session.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var line messageLine
	switch e := e.(type) {
	case session.Text:
		if e.Answer {
			p.result.Result = e.Text
		} else if e.Own {
			fmt.Fprintln(p.Log, e.Text)
		}
	case goal.Changed:
		p.goalChanged(e.Goal)
	case session.Replied:
		p.result.NumTurns++
		p.result.Result = providers.Join(e.Parts, providers.TextPart, "")
		line.Message.ID, line.Message.Model, line.Message.Usage = e.MessageID, e.Model, usageOf(e.Usage)
		for _, part := range e.Parts {
			switch {
			case part.Kind == providers.CallPart:
				line.Message.Content = append(line.Message.Content, block{Type: "tool_use", ID: part.CallID, Name: part.Name, Input: part.Input()})
			case part.Text == "":
			case part.Kind == providers.ThoughtPart:
				line.Message.Content = append(line.Message.Content, block{Type: "thinking", Thinking: part.Text})
			default:
				line.Message.Content = append(line.Message.Content, block{Type: "text", Text: part.Text})
			}
		}
		p.stream("assistant", line)
	case session.CallStarted:
		if p.Verbose || p.result.Goal != nil {
			fmt.Fprintln(p.Log, "›", text.Line(e.Title, 200))
		}
	case session.CallEnded:
		line.Message.Content = []block{{Type: "tool_result", ToolUseID: e.ID, Content: e.Text, IsError: e.Failed}}
		if !e.Own {
			p.stream("user", line)
		}
	case session.Notice:
		fmt.Fprintln(p.Log, "maki:", e.Text)
	}
}

// goalChanged follows a goal from when it becomes active, and shows its progress.
func (p *Printer) goalChanged(g *goal.Goal) {
	last := p.result.Goal
	if g == nil || last == nil && g.Status != goal.Active {
		return
	}
	if last != nil && g.Spent.Turns > last.turns {
		fmt.Fprintln(p.Log, "Goal continues:", g.Spending())
	}
	p.result.Goal = &Goal{g.Objective, g.Status, g.Summary, g.Spent.Turns}
}

// Ask implements session.Client. Where nobody can answer, a question is a denial.
func (p *Printer) Ask(_ context.Context, q session.Question) session.Choice {
	if !q.Call.Own {
		fmt.Fprintf(p.Log, "maki: denied, as nobody can approve it: %s (%s)\n", text.Line(q.Call.Title, 200), q.Waiver)
	}
	return session.Unanswered
}
