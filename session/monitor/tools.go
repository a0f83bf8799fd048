package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"maki/internal/luapattern"
	"maki/internal/text"
	"maki/session"
	"maki/session/background"
	"maki/tools"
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

func looksLikeRegexp(match string) bool {
	habits := []string{`\d`, `\s`, `\w`, `\b`, `\.`, `\[`, "(?"}
	return slices.ContainsFunc(habits, func(habit string) bool { return strings.Contains(match, habit) })
}

func startTool(s *session.Session, board *background.Board) *tools.Tool {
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
			call.View = tools.View{Title: "Monitor: " + call.Title}
			call.Needs[0].AlwaysAsk = true
			call.Run = func(context.Context, func(string)) (tools.Result, error) {
				m := &monitor{s: s, Work: background.Work{Label: text.Line(env.Secrets.Mask(in.Label), 60), What: in.Command, Wake: in.Wake}}
				if err := board.Start(&m.Work, func(ctx context.Context) string { return m.run(ctx, pattern) }); err != nil {
					return tools.Result{}, err
				}
				next := board.Next(&m.Work)
				if looksLikeRegexp(in.Match) {
					next += ` Note: match is a Lua pattern, in which \ and (? are plain text. If you meant \d, stop this monitor and use %d.`
				}
				return tools.Result{Text: fmt.Sprintf("Started [%s] (id %d). %s", m.Label, m.ID, next), Gist: next}, nil
			}
			return call, nil
		})
}

func listTool(board *background.Board) *tools.Tool {
	return tools.Define(tools.Tool{Name: "monitor_list", Kind: tools.Other, Audience: tools.Main, ReadOnly: true}, "List the running monitors.",
		func(*tools.Env, struct{}) (*tools.Call, error) {
			return &tools.Call{View: tools.View{Title: "List the monitors"}, Run: func(context.Context, func(string)) (tools.Result, error) {
				return tools.Result{Text: board.List()}, nil
			}}, nil
		})
}
