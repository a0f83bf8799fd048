// Package task gives a session subagents, and lets them and commands work in the background.
//
// It may import session, session/background, tools, providers and internal.
package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"maki/internal/config"
	"maki/internal/text"
	"maki/providers"
	"maki/session"
	"maki/session/background"
	"maki/tools"
	"maki/tools/output"
)

const (
	maxBackground = 16
	// maxCorrections is how often a subagent is asked again for an answer of the right shape.
	maxCorrections = 2
)

// Extension adds the task tool and background work to a session.
func Extension(s *session.Session) session.Feature {
	d := &delegator{s: s}
	d.slots = sync.OnceValue(func() chan struct{} { return make(chan struct{}, s.Settings().Plugins.Task.MaxConcurrent) })
	board, f := background.New(s, "task", maxBackground)
	f.Tools = []*tools.Tool{d.tool(), board.StopTool("Stop a background command or subagent.")}
	s.Env().Background = func(title string, call *tools.Call) (tools.Result, error) {
		w := &background.Work{What: s.Env().Secrets.Mask(title), Wake: true}
		err := board.Start(w, func(ctx context.Context) string {
			result, err := call.Run(ctx, func(string) {})
			if err != nil {
				result = tools.Result{Text: err.Error(), Failed: true}
			}
			return report(s.Env(), w, result)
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
	Thinking    string         `json:"thinking,omitempty" jsonschema:"description=off; low; medium or high"`
	Schema      any            `json:"output_schema,omitempty" jsonschema:"type=object,description=JSON Schema that the answer must fit"`
	Background  bool           `json:"background,omitempty"`
}

// job is a call whose arguments have been checked.
type job struct {
	session.Delegation
	message string
	shape   *shape // Nil if any answer will do.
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
			j, err := d.plan(in)
			if err != nil {
				return nil, err
			}
			call := &tools.Call{
				View: tools.View{Title: fmt.Sprintf("Subagent (%s): %s", j.Prompt, j.Name)},
				Run: func(ctx context.Context, progress func(string)) (tools.Result, error) {
					result, err := d.run(ctx, j, progress)
					result.Text = env.Clip(result.Text, config.Output{})
					return result, err
				},
			}
			return env.InBackground(call, in.Background)
		})
}

func (d *delegator) plan(in input) (j job, err error) {
	if strings.TrimSpace(in.Prompt) == "" {
		return j, errors.New("invalid parameter 'prompt': it is blank")
	}
	if in.Background && !d.s.Settings().Plugins.Task.AllowBackground {
		return j, errors.New("invalid parameter 'background': the user has turned that off")
	}
	j.Name, j.message = text.Line(in.Description, 200), in.Prompt
	j.Prompt = cmp.Or(session.PromptID(in.Type), session.ResearchPrompt)
	j.Model = d.s.ModelOfTier(in.Tier)
	if in.Thinking != "" {
		if j.Effort, err = providers.ParseEffort(in.Thinking); err != nil {
			return j, fmt.Errorf("invalid parameter 'thinking': %w", err)
		}
		j.Effort = atMost(d.s.Options().Effort, j.Effort)
	}
	if in.Schema != nil {
		if j.shape, err = newShape(in.Schema); err != nil {
			return j, fmt.Errorf("invalid parameter 'output_schema': %w", err)
		}
		j.message += "\n\n" + j.shape.demand
	}
	return j, nil
}

// atMost keeps the model from spending more on thinking than the user has chosen to.
func atMost(chosen, wanted providers.Effort) providers.Effort {
	ascending := slices.Concat([]providers.Effort{providers.Off}, providers.Levels, []providers.Effort{providers.Adaptive})
	if i := slices.Index(ascending, chosen); i >= 0 && i < slices.Index(ascending, wanted) {
		return chosen
	}
	return wanted
}

func (d *delegator) run(ctx context.Context, j job, progress func(string)) (tools.Result, error) {
	select {
	case d.slots() <- struct{}{}:
		defer func() { <-d.slots() }()
	case <-ctx.Done():
		return tools.Result{}, ctx.Err()
	}
	agent := d.s.Delegate(j.Delegation)
	defer agent.Close()
	feed := output.NewFeed(progress)
	defer feed.Close()
	for corrections, message := 0, j.message; ; corrections++ {
		answer, err := agent.Prompt(ctx, message, func(line string) { feed.Add([]byte(line)) })
		said := cmp.Or(strings.TrimSpace(answer.Text), "The subagent gave no answer.")
		switch {
		case err != nil:
			return tools.Result{}, err
		case answer.Stop != session.EndTurn:
			return failure(said, "The subagent stopped before it had finished: "+strings.ReplaceAll(string(answer.Stop), "_", " ")), nil
		case j.shape == nil:
			return tools.Result{Text: said}, nil
		}
		value, err := j.shape.check(said)
		if err == nil {
			return tools.Result{Text: value}, nil
		}
		if corrections == maxCorrections {
			return failure(said, "The answer does not fit output_schema: "+err.Error()), nil
		}
		message = fmt.Sprintf("That answer does not fit: %v. %s", err, j.shape.demand)
	}
}

func failure(said, why string) tools.Result {
	return tools.Result{Text: said + "\n[" + why + ".]", Failed: true}
}
