package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"maki/internal/luapattern"
	"maki/internal/text"
	"maki/tools"
	"maki/tools/workspace"
)

type startInput struct {
	Command string `json:"command" jsonschema:"minLength=1"`
	Label   string `json:"label,omitempty"`
	Match   string `json:"match,omitempty" jsonschema:"description=Report only lines that match this Lua pattern (no | alternation; escape with %)"`
	Wake    bool   `json:"wake,omitempty" jsonschema:"description=Resume you when a report comes"`
}

const maxPattern = 1000

func compile(match string) (*luapattern.Pattern, error) {
	const advice = `This is a Lua pattern: %d is a digit, %s a space, and % escapes punctuation, as in %[ or %-`
	if len(match) > maxPattern {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPattern)
	}
	pattern, err := luapattern.Compile(match)
	if err != nil {
		return nil, fmt.Errorf("%w. %s", err, advice)
	}
	if pattern.BarePipe {
		return nil, errors.New("Lua patterns have no alternation, so | would match only a pipe. " + //nolint:staticcheck // A name.
			"Write %| for a literal one; for alternatives, end the command with | grep --line-buffered -E 'a|b'")
	}
	return pattern, nil
}

func startTool(w *watcher) *tools.Tool {
	return tools.Define(tools.Tool{Name: "monitor", Kind: tools.Executes, Audience: tools.Main},
		"Run a slow or endless command in the background. Its matching lines (up to 200) and its exit are reported to you. "+
			"Use it, with wake, instead of sleeping or polling.",
		func(env *tools.Env, in startInput) (*tools.Call, error) {
			pattern, err := compile(in.Match)
			if err != nil {
				return nil, fmt.Errorf("invalid parameter 'match': %w", err)
			}
			call, err := env.Command(in.Command, "", 0)
			if err != nil {
				return nil, err
			}
			call.View, call.Needs[0].AlwaysAsk = tools.View{Title: "Monitor: " + call.Title}, true
			call.Run = func(context.Context, func(string)) (tools.Result, error) {
				m, err := w.start(workspace.Command{Script: in.Command, Dir: env.Dir.Real}, text.Line(env.Secrets.Mask(in.Label), 60), pattern, in.Wake)
				if err != nil {
					return tools.Result{}, err
				}
				next := "Its reports will wait for your next turn."
				if in.Wake && w.s.Wakes() {
					next = "If you have nothing else to do, end your turn: you will be resumed when it reports."
				}
				if slices.ContainsFunc([]string{`\d`, `\s`, `\w`, `\b`, `\.`, `\[`, "(?"}, func(habit string) bool { return strings.Contains(in.Match, habit) }) {
					next += ` Note: match is a Lua pattern, in which \ and (? are plain text. If you meant \d, stop this monitor and use %d.`
				}
				return tools.Result{Text: fmt.Sprintf("Started [%s] (id %d). %s", m.label, m.id, next), Gist: next}, nil
			}
			return call, nil
		})
}

func listTool(w *watcher) *tools.Tool {
	return tools.Define(tools.Tool{Name: "monitor_list", Kind: tools.Other, Audience: tools.Main, ReadOnly: true}, "List the running monitors.",
		func(*tools.Env, struct{}) (*tools.Call, error) {
			return &tools.Call{View: tools.View{Title: "List the monitors"}, Run: func(context.Context, func(string)) (tools.Result, error) {
				return tools.Result{Text: w.list()}, nil
			}}, nil
		})
}

type stopInput struct {
	ID int `json:"id"`
}

func stopTool(w *watcher) *tools.Tool {
	return tools.Define(tools.Tool{Name: "monitor_stop", Kind: tools.Other, Audience: tools.Main}, "Stop a monitor, with no exit report.",
		func(_ *tools.Env, in stopInput) (*tools.Call, error) {
			return &tools.Call{View: tools.View{Title: fmt.Sprint("Stop monitor ", in.ID)}, Run: func(context.Context, func(string)) (tools.Result, error) {
				stopped := w.stop(func(m *monitor) bool { return m.id == in.ID })
				if stopped == nil {
					return tools.Result{}, fmt.Errorf("there is no running monitor with the id %d; monitor_list shows them", in.ID)
				}
				return tools.Result{Text: stopped[0].awaitStop()}, nil
			}}, nil
		})
}
