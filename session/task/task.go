// Package task gives a session subagents, and lets them and commands work in the background.
package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"maki/internal/text"
	"maki/providers"
	"maki/session"
	"maki/session/background"
	"maki/tools"
	"maki/tools/output"
)

const (
	maxBackground = 16
	// maxReport leaves a result room among the reports of one step.
	maxReport = 24 << 10
)

// Extension adds the task tool and background work to a session.
func Extension(s *session.Session) session.Feature {
	d := &delegator{s: s, slots: sync.OnceValue(func() chan struct{} { return make(chan struct{}, s.Settings().Plugins.Task.MaxConcurrent) })}
	board, f := background.New(s, "task", maxBackground)
	f.Tools = []*tools.Tool{d.tool(), board.StopTool("Stop a background command or subagent.")}
	s.Env().Background = func(title string, call *tools.Call) (tools.Result, error) {
		w := &background.Work{What: s.Env().Secrets.Mask(title), Wake: true}
		err := board.Start(w, func(ctx context.Context) string {
			result, err := call.Run(ctx, func(string) {})
			how := "finished"
			if err != nil {
				result = tools.Result{Text: err.Error(), Failed: true}
			}
			if result.Failed {
				how = "failed"
			}
			if result.Exit != nil && !result.Exit.Stopped {
				how = fmt.Sprint("exited with ", result.Exit.Code)
			}
			return fmt.Sprintf("[%s] %s: %s\n%s", w.Label, how, text.Line(w.What, 100), text.Ends(s.Env().Secrets.Mask(result.Text), maxReport))
		})
		return tools.Result{Text: fmt.Sprintf("Started in the background as task %d. %s", w.ID, board.Next(w)), Gist: "started"}, err
	}
	return f
}

type input struct {
	Description string         `json:"description" jsonschema:"minLength=1,description=A few words for the user"`
	Prompt      string         `json:"prompt" jsonschema:"minLength=1"`
	Type        string         `json:"subagent_type,omitempty" jsonschema:"enum=research,enum=general"`
	Tier        providers.Tier `json:"model_tier,omitempty" jsonschema:"enum=weak,enum=medium,enum=strong"`
	Background  bool           `json:"background,omitempty"`
}

// delegator is the task tool of one session.
type delegator struct {
	s     *session.Session
	slots func() chan struct{}
}

func (d *delegator) tool() *tools.Tool {
	return tools.Define(tools.Tool{Name: "task", Kind: tools.Thinks, Audience: tools.Main, Parallel: true},
		"Give self-contained work to a subagent, which sees only your prompt and returns one message. research (the default) only reads; general can edit and run. "+
			"Several in one reply run in parallel. With background, the answer is reported later.",
		func(env *tools.Env, in input) (*tools.Call, error) {
			if strings.TrimSpace(in.Prompt) == "" {
				return nil, errors.New("invalid parameter 'prompt': it is blank")
			} else if in.Background && !d.s.Settings().Plugins.Task.AllowBackground {
				return nil, errors.New("invalid parameter 'background': the user has turned that off")
			}
			in.Description, in.Type = text.Line(in.Description, 200), cmp.Or(in.Type, string(session.ResearchPrompt))
			call := &tools.Call{
				View: tools.View{Title: "Subagent (" + in.Type + "): " + in.Description},
				Run: func(ctx context.Context, progress func(string)) (tools.Result, error) {
					return d.run(ctx, in, progress)
				},
			}
			return env.InBackground(call, in.Background)
		})
}

func (d *delegator) run(ctx context.Context, in input, progress func(string)) (tools.Result, error) {
	select {
	case d.slots() <- struct{}{}:
		defer func() { <-d.slots() }()
	case <-ctx.Done():
		return tools.Result{}, ctx.Err()
	}
	agent := d.s.Delegate(session.Delegation{Name: in.Description, Prompt: session.PromptID(in.Type), Model: d.s.ModelOfTier(in.Tier)})
	defer agent.Close()
	feed := output.NewFeed(progress)
	defer feed.Close()
	answer, err := agent.Prompt(ctx, in.Prompt, func(line string) { feed.Add([]byte(line)) })
	if err != nil {
		return tools.Result{}, err
	}
	result := tools.Result{Text: text.Ends(cmp.Or(strings.TrimSpace(answer.Text), "The subagent gave no answer."), d.s.Settings().Agent.MaxBytes)}
	if result.Failed = answer.Stop != session.EndTurn; result.Failed {
		result.Text += fmt.Sprintf("\n[The subagent stopped before it had finished: %s.]", strings.ReplaceAll(string(answer.Stop), "_", " "))
	}
	return result, nil
}
