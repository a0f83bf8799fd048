package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/jsonx"
	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
	"maki/session"
	"maki/session/permission/shell"
	"maki/tools"
)

// This file passes what goes through a session through Maki's own slots.

const (
	toolLayerLimit  = time.Minute
	agentLayerLimit = 30 * time.Second
	sessionAccess   = pack.SessionRead | pack.SessionWrite
)

// verdict is what the layers of a slot say, beside their value.
type verdict struct {
	stop error  // They have stopped the thing.
	ask  string // They want the user asked.
}

// pass sends a value and its ctx through layers, and decodes their answer.
func (st *seat) pass(ctx context.Context, layers []*layer, limit time.Duration, value, about, answer any) (v verdict) {
	o := layers[0].o
	e, letGo := o.rt.errandFor(ctx, st)
	defer letGo()
	defer e.release()
	var args []lua.LValue
	err := e.do(e.ctx, o, func(c *call) error {
		args = []lua.LValue{c.encode(value), c.encode(about)}
		return nil
	})
	if err != nil {
		return v
	}
	results := chain{errand: e, layers: layers, limit: limit, base: func(args []lua.LValue) []lua.LValue { return args[:1] }}.run(args)
	e.fail(o, e.do(e.ctx, o, func(c *call) error {
		value, reason := first(results), second(results)
		if extra, ok := reason.(*lua.LTable); ok && lua.LVAsBool(extra.RawGetString("ask")) {
			v.ask = fmt.Sprintf("a plugin wants it to: %s", extra.RawGetString("ask"))
		} else if !lua.LVAsBool(value) && reason != lua.LNil {
			v.stop = errors.New(vm.ToString(c.L, reason))
		}
		if value.Type() != lua.LTTable {
			return nil
		}
		return definedAt(layers[0].fn, bind.Under("the answer to "+layers[0].slot, bind.Decode(value, answer)))
	}))
	return v
}

// toolLayers returns the layers of a slot about a call.
func (st *seat) toolLayers(u *session.Use, slots ...string) []*layer {
	rt := st.rt.Load()
	if !rt.started.Load() {
		return nil
	}
	return rt.layers(cmp.Or(rt.capability(u.Tool), everything)|sessionAccess, slots...)
}

func (st *seat) aboutTool(u *session.Use) any {
	origin, mode := "model", "compact"
	if u.Depth > 0 {
		origin, mode = "nested", "full"
	}
	return struct {
		toolData
		Kind     tools.Kind `lua:"tool_kind"`
		Origin   string     `lua:"origin"`
		Mode     string     `lua:"output_mode"`
		Session  string     `lua:"session_id"`
		Deadline int64      `lua:"deadline_ms"`
		Input    jsonx.Raw  `lua:"input"`
	}{toolData{u.ID, u.Name}, u.Tool.Kind, origin, mode, st.s.ID, toolLayerLimit.Milliseconds(), inputOf(u)}
}

func inputOf(u *session.Use) jsonx.Raw { return jsonx.Raw(cmp.Or(u.Args, "{}")) }

func (st *seat) rewrite(ctx context.Context, u *session.Use) error {
	layers, input := st.toolLayers(u, "tool.*.input", "tool."+u.Name+".input"), inputOf(u)
	if layers == nil || !jsonx.Valid(input) {
		return nil
	}
	v := st.pass(ctx, layers, toolLayerLimit, input, st.aboutTool(u), &input)
	u.Ask = v.ask
	if input != nil {
		u.Args = string(input)
	}
	return v.stop
}

func (st *seat) review(ctx context.Context, u *session.Use, r *tools.Result) {
	layers := st.toolLayers(u, "tool.*.output", "tool."+u.Name+".output")
	if layers == nil || r.Image != nil || r.Diff != nil || u.Tool.Plugin == "" && (u.Name == "read" || u.Name == "question") {
		return
	}
	output := struct {
		Text   string `lua:"text"`
		Failed bool   `lua:"is_error"`
	}{r.Text, r.Failed}
	if v := st.pass(ctx, layers, toolLayerLimit, output, st.aboutTool(u), &output); v.stop != nil {
		output.Text, output.Failed = v.stop.Error(), true
	}
	if output.Text != r.Text {
		r.Text = layers[0].o.capOutput(output.Text, st.s.Settings().Agent.MaxBytes)
		r.Gist = ""
	}
	r.Failed = output.Failed
}

func (st *seat) decide(ctx context.Context, u *session.Use, needs []tools.Need) (session.Choice, string) {
	layers := st.toolLayers(u, "permission.prompt")
	if layers == nil {
		return session.Unanswered, ""
	}
	var answer struct {
		Decision string `lua:"decision" oneof:"allow deny"`
		Guidance string `lua:"guidance"`
	}
	v := st.pass(ctx, layers, toolLayerLimit, struct {
		toolData
		Input  jsonx.Raw `lua:"input"`
		Scopes []string  `lua:"scopes"`
	}{toolData{u.ID, u.Name}, inputOf(u), scopesOf(needs)}, &toolCall{seat: st, use: u}, &answer)
	switch {
	case v.stop != nil:
		return session.RejectOnce, v.stop.Error()
	case answer.Decision == "allow":
		return session.AllowOnce, answer.Guidance
	case answer.Decision == "deny":
		return session.RejectOnce, answer.Guidance
	}
	return session.Unanswered, answer.Guidance
}

// scopesOf gives each command of a line its own scope, so that a layer that allows one does not allow the next.
func scopesOf(needs []tools.Need) (scopes []string) {
	for _, n := range needs {
		if n.Action != tools.Execute {
			scopes = append(scopes, cmp.Or(n.Scope, n.Path.Real))
		} else if script := shell.Analyze(n.Command); script.Doubt != "" || len(script.Redirects) > 0 || len(script.Commands) == 0 {
			scopes = append(scopes, n.Command)
		} else {
			scopes = append(scopes, mapped(script.Commands, func(c shell.Command) string { return cmp.Or(c.Source, c.String()) })...)
		}
	}
	return scopes
}

// passAgent is pass for a slot about the agent.
func (st *seat) passAgent(ctx context.Context, name string, value func() any, answer any) verdict {
	layers := st.rt.Load().layers(pack.Agent|sessionAccess, name)
	if layers == nil {
		return verdict{}
	}
	return st.pass(ctx, layers, agentLayerLimit, value(), struct {
		Session  string `lua:"session_id"`
		Task     string `lua:"task_id"`
		Model    string `lua:"model"`
		Deadline int64  `lua:"deadline_ms"`
		contextData
	}{st.s.ID, cmp.Or(session.TaskOf(ctx), "main"), st.s.Options().Model.Spec(), agentLayerLimit.Milliseconds(), st.context()}, answer)
}

func (st *seat) admit(ctx context.Context, blocks []session.Block) ([]session.Block, error) {
	var sent struct {
		Text   string `lua:"text"`
		Images int    `lua:"images"`
		Source string `lua:"source"`
	}
	var others []session.Block
	for _, b := range blocks {
		if b.Image != nil {
			sent.Images++
		}
		if b.URI != "" || b.Image != nil {
			others = append(others, b)
		} else {
			sent.Text += b.Text
		}
	}
	switch {
	case st.takePluginPrompt(sent.Text):
		sent.Source = "plugin"
	case st.m.host.Settings.Script:
		sent.Source = "headless"
	default:
		sent.Source = "acp"
	}
	answer := sent
	if v := st.passAgent(ctx, "agent.user_message", fixed(sent), &answer); answer.Text == sent.Text {
		return blocks, v.stop
	}
	return append([]session.Block{{Text: answer.Text, Unseen: blocks[0].Unseen}}, others...), nil
}

// takePluginPrompt reports whether a prompt came from a plugin, and forgets it and those before it.
func (st *seat) takePluginPrompt(prompt string) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	i := slices.Index(st.pluginPrompts, prompt)
	st.pluginPrompts = st.pluginPrompts[i+1:]
	return i >= 0
}

func (st *seat) prolong(ctx context.Context, lastReply string, requests int) string {
	var answer struct {
		Continue string `lua:"continue"`
	}
	st.passAgent(ctx, "agent.stop", fixed(struct {
		Reason   string `lua:"reason"`
		Last     string `lua:"last_message"`
		Requests int    `lua:"num_turns"`
	}{"finished", lastReply, requests}), &answer)
	return answer.Continue
}

func (st *seat) compact(ctx context.Context, plan *session.CompactionPlan) {
	var answer struct {
		Skip         bool   `lua:"skip"`
		Instructions string `lua:"instructions"`
		Continue     string `lua:"continue"`
	}
	v := st.passAgent(ctx, "agent.compact.before", fixed(struct {
		Reason session.CompactionReason `lua:"reason"`
		Size   int                      `lua:"context_size"`
		Usable int                      `lua:"usable"`
		Asked  string                   `lua:"request_instructions,omitzero"`
	}{plan.Reason, plan.Context, plan.Usable, plan.Asked}), &answer)
	plan.Skip = plan.Skip || answer.Skip || v.stop != nil
	plan.Guidance = strings.TrimSpace(plan.Guidance + "\n" + answer.Instructions)
	plan.After = strings.TrimSpace(plan.After + "\n" + answer.Continue)
}

func (st *seat) collapse(ctx context.Context, results []session.OldResult, budget int) {
	type result struct {
		Index int       `lua:"index"`
		Tool  string    `lua:"tool"`
		Input jsonx.Raw `lua:"input"`
		Bytes int       `lua:"bytes"`
		Text  string    `lua:"text"`
	}
	var answer struct {
		Collapse []int `lua:"collapse"`
	}
	st.passAgent(ctx, "agent.compact.prepare", func() any {
		value := struct {
			Results  []result `lua:"results"`
			Budget   int      `lua:"budget"`
			Collapse []int    `lua:"collapse"`
		}{Budget: budget}
		for i, r := range results {
			value.Results = append(value.Results, result{i + 1, r.Tool, r.Input, len(r.Text), r.Text})
			if r.Collapse {
				value.Collapse = append(value.Collapse, i+1)
			}
		}
		return value
	}, &answer)
	if answer.Collapse != nil {
		for i := range results {
			results[i].Collapse = slices.Contains(answer.Collapse, i+1)
		}
	}
}
