package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/jsonx"
	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/providers"
	"maki/session"
	"maki/tools"
)

const maxSubagents = 32 // That plugins have open in one session.

func agentAPI() topic {
	return topic{"Tools and subagents", "A plugin can have a tool used only if it holds that tool's permission itself. The call then passes the slots and the user's rules as the model's would.", []*function{
		def("agent.call_tool(ctx, name, input?, opts?)", callTool, "Calls a tool, and returns its text.").waits(),
		def("agent.callable_tools(ctx)", func(c *call, t *toolCall) ([]toolInfo, error) {
			return mapped(c.usable(t.seat, t.about().Audience), infoOf), nil
		}, "Lists what call_tool can call."),
		def("agent.tools(ctx, opts?)", toolsFor, "Lists tools for a subagent."),
		def("agent.resolve_model(ctx, opts?)", resolveModel, "The model of a spec, or of a tier no higher than the session's.").waits(),
		def("agent.system_prompt(ctx, opts?)", systemPrompt, "The prompt `system`, `research` or `general`."),
		def("agent.session(ctx, opts?)", openSubagent, "Makes a subagent, whose spend counts as the session's. Called with only options, it needs `agent`, and what it would ask is denied. "+
			"It is closed with the task that made it, unless scope is `session`."),
		def("agent.list(opts?)", listSubagents, "The subagents that plugins have open in a session."),
		def("Subagent:prompt(text)", (*subagent).prompt, "Has it work, and waits for its answer.").waits(),
		def("Subagent:send(text)", func(a *subagent, message string) error { return a.Send(message) }, "Adds a message to its work.").waits(),
		def("Subagent:close()", func(a *subagent) { a.close() }, "Ends it.").waits(),
		def("Subagent:id()", func(a *subagent) string { return a.ID }, "Its id."),
	}}
}

// usable returns the tools of an audience that the caller can pay for.
func (c *call) usable(st *seat, audience tools.Audience) []*tools.Tool {
	return slices.DeleteFunc(st.s.Tools(audience), func(t *tools.Tool) bool { return c.o.mayUse(t) != nil })
}

type callOptions struct {
	Timeout float64 `lua:"timeout" min:"0"`
	Mode    string  `lua:"output_mode" oneof:"full compact"`
}

func callTool(c *call, t *toolCall, name string, input jsonx.Raw, opts callOptions) (string, error) {
	if t.use == nil || t.ended() {
		return "", errNotRunning
	}
	tool := tools.Find(t.seat.s.Tools(t.use.Audience), name)
	if tool == nil {
		return "", fmt.Errorf("unknown tool %.80q", name)
	}
	if err := c.o.mayUse(tool); err != nil {
		return "", fmt.Errorf("%s: %v", name, err) //nolint:errorlint // It is to be returned, not thrown.
	}
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	if opts.Timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, duration(opts.Timeout, time.Second))
		defer cancel()
	}
	result, err := t.use.Call(ctx, name, string(input), opts.Mode == "compact")
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "", fmt.Errorf("%s %w", name, errTimeout)
	}
	if err == nil && result.Failed {
		err = errors.New(result.Text)
	}
	return result.Text, err
}

type toolFilter struct {
	Audience string   `lua:"audience" oneof:"main research_sub general_sub"`
	Only     []string `lua:"only"`
	Except   []string `lua:"except"`
}

type toolDefinition struct {
	Name        string    `lua:"name,required"`
	Description string    `lua:"description"`
	Schema      jsonx.Raw `lua:"input_schema"`
}

func toolsFor(c *call, t *toolCall, f toolFilter) (found []toolDefinition, _ error) {
	for _, tool := range c.usable(t.seat, cmp.Or(audiences[f.Audience], tools.General)) {
		if !tool.Hidden && (f.Only == nil || slices.Contains(f.Only, tool.Name)) && !slices.Contains(f.Except, tool.Name) {
			found = append(found, toolDefinition(tool.Spec()))
		}
	}
	return found, nil
}

type modelQuery struct {
	Tier providers.Tier `lua:"tier" oneof:"weak medium strong"`
	Spec string         `lua:"spec"`
}

func resolveModel(c *call, t *toolCall, q modelQuery) (*modelInfo, error) {
	return modelInfoOf(c, cmp.Or(q.Spec, t.seat.s.ModelOfTier(q.Tier)))
}

type promptQuery struct {
	ID session.PromptID `lua:"prompt_id" oneof:"system research general"`
}

func systemPrompt(t *toolCall, q promptQuery) (string, error) {
	return t.seat.s.Framed(cmp.Or(q.ID, session.GeneralPrompt)), nil
}

type localTool struct {
	Description string         `lua:"description"`
	Schema      jsonx.Raw      `lua:"input_schema,required"`
	Handler     *lua.LFunction `lua:"handler,required"`
}

type subagentOptions struct {
	sessionOption
	Scope    string               `lua:"scope" oneof:"task session"`
	Model    string               `lua:"model_spec"`
	System   string               `lua:"system"`
	Tools    *[]toolDefinition    `lua:"tools"`
	Local    map[string]localTool `lua:"local_tools"`
	Name     string               `lua:"name"`
	Audience string               `lua:"audience" oneof:"main research_sub general_sub"`
	Thinking lua.LValue           `lua:"thinking"`
}

type subagent struct {
	*session.Subagent
	name  string
	call  *toolCall // Nil if it works in the background.
	close func()
}

func (*subagent) Class() string { return "Subagent" }

func openSubagent(c *call, ctx lua.LValue, opts subagentOptions) (a *subagent, err error) {
	a = new(subagent)
	var st *seat
	if ctx.Type() != lua.LTTable && bind.Decode(ctx, &a.call) == nil && a.call != nil {
		st = a.call.seat
	} else if err := cmp.Or(c.o.may(pack.Agent), bind.Decode(ctx, &opts)); err != nil {
		return nil, misuse{err}
	} else if st, err = c.session(opts.sessionOption); err != nil {
		return nil, err
	}
	d, err := c.delegation(st, opts)
	if err != nil {
		return nil, misuse{err}
	}
	d.Unattended = a.call == nil
	a.name = d.Name
	st.mu.Lock()
	full := len(st.subagents) >= maxSubagents
	st.mu.Unlock()
	if full {
		return nil, errors.New("too many subagents are open; close some")
	}
	c.wait(func() { a.Subagent = st.s.Delegate(d) })
	life := c.errand.ctx
	if opts.Scope == "session" {
		life = c.o.ctx
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.subagents = append(st.subagents, a)
	a.close = sync.OnceFunc(func() {
		a.Close()
		st.mu.Lock()
		defer st.mu.Unlock()
		st.subagents = slices.DeleteFunc(st.subagents, func(other *subagent) bool { return other == a })
	})
	context.AfterFunc(life, a.close)
	return a, nil
}

func (c *call) delegation(st *seat, opts subagentOptions) (d session.Delegation, err error) {
	d = session.Delegation{
		Name:   cmp.Or(opts.Name, c.o.String()),
		Prompt: session.GeneralPrompt,
		System: opts.System,
		Model:  opts.Model,
		Tools:  []*tools.Tool{}, // Nil would mean the session's.
	}
	if opts.Audience == "research_sub" {
		d.Prompt = session.ResearchPrompt
	}
	if opts.Thinking != nil && opts.Thinking != lua.LNil {
		if d.Effort, err = effortOf(opts.Thinking); err != nil {
			return d, bind.Under("thinking", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(opts.Local)) {
		local := opts.Local[name]
		t := &luaTool{Name: name, Description: local.Description, Schema: local.Schema, Handler: local.Handler, Scopes: lua.LNil}
		if err := t.complete(c.o); err != nil {
			return d, err
		}
		d.Tools = append(d.Tools, t.tool(st))
	}
	for _, t := range c.usable(st, d.Prompt.Audience()) {
		_, shadowed := opts.Local[t.Name]
		wanted := slices.ContainsFunc(valueOr(opts.Tools, nil), func(w toolDefinition) bool { return w.Name == t.Name })
		if wanted && !shadowed {
			d.Tools = append(d.Tools, t)
		}
	}
	return d, nil
}

type subagentAnswer struct {
	Text     string `lua:"text"`
	Duration int64  `lua:"duration_ms"`
	Input    int    `lua:"input_tokens"`
	Output   int    `lua:"output_tokens"`
}

func (a *subagent) prompt(c *call, message string) (*subagentAnswer, error) {
	began := time.Now()
	progress := func(string) {}
	if a.call != nil && a.call.errand != nil {
		progress = a.call.progressLine
	}
	answer, err := a.Prompt(c.ctx, message, progress)
	return &subagentAnswer{
		Text:     answer.Text,
		Duration: time.Since(began).Milliseconds(),
		Input:    answer.Spent.Sent(),
		Output:   answer.Spent.Output,
	}, err
}

type subagentEntry struct {
	ID   string `lua:"id"`
	Name string `lua:"name"`
}

func listSubagents(c *call, opts sessionOption) ([]subagentEntry, error) {
	st, err := c.session(opts)
	if err != nil {
		return nil, err
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	return mapped(st.subagents, func(a *subagent) subagentEntry { return subagentEntry{a.ID, a.name} }), nil
}
