package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/invopop/jsonschema"
	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/providers"
	"maki/session"
	"maki/session/permission"
	"maki/tools"
)

// quickLimit bounds a callback that is not meant to wait, such as a header.
const quickLimit = 5 * time.Second

func toolAPI() topic {
	return topic{"Tools", "A handler is `function(input, ctx)`. It returns a string, or `{llm_output, is_error, written_path, diff_path, diff_before, diff_after, " +
		"image = {media_type, data}}`, or nil to keep the call open while its jobs run, until `ctx:finish`.", []*function{
		def("api.register_tool(spec)", registerTool, "Adds a tool. Without permission_scopes it never asks. A property of its schema may have `required = true` and an `alias`.").throws(),
		def("api.get_tools(opts?)", getTools, "Lists the current session's tools."),
		def("api.get_tool(name)", getTool, "Describes one tool, with its header and restore functions."),
		def("api.register_permission_rule(rule)", registerRule, "Adds a rule about a tool. To allow, the caller needs the tool's own permission, and a scope short of everything.").throws(),
		def("api.register_permission_mode(mode)", registerLevel, "Adds a level to the editor's Permissions option. It asks as the default one does, unless a permission.prompt layer answers.").needs(pack.SessionSettings).throws(),
	}}
}

// luaTool is a tool that a plugin has registered.
type luaTool struct {
	Name            string         `lua:"name,required"`
	Description     string         `lua:"description,required"`
	Schema          jsonx.Raw      `lua:"schema,required"`
	Handler         *lua.LFunction `lua:"handler,required"`
	Audiences       []string       `lua:"audiences"`
	Kind            string         `lua:"kind"`
	Timeout         lua.LValue     `lua:"timeout"`
	Permission      string         `lua:"permission"`
	Scopes          lua.LValue     `lua:"permission_scopes"`
	MutablePath     string         `lua:"mutable_path"`
	Header          *lua.LFunction `lua:"header"`
	Restore         *lua.LFunction `lua:"restore"`
	Start           *lua.LFunction `lua:"start"`
	Describe        *lua.LFunction `lua:"describe"`
	Examples        jsonx.Raw      `lua:"examples"`
	NeedsBackground bool           `lua:"needs_background"`

	o         *owner
	grant     pack.Grants
	audience  tools.Audience
	checked   *jsonschema.Schema
	described atomic.Pointer[string]
}

var toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`) })

var audiences = map[string]tools.Audience{
	"main": tools.Main, "general_sub": tools.General, "research_sub": tools.Research, "sub": tools.General | tools.Research,
	"interpreter": tools.Nobody, "workflow": tools.Nobody, "all": tools.Main | tools.General | tools.Research,
}

// complete checks a spec.
func (t *luaTool) complete(o *owner) (err error) {
	t.o = o
	if t.Permission != "" {
		if t.grant, err = pack.ParseGrants(t.Permission); err != nil {
			return err
		}
	}
	for _, name := range t.Audiences {
		t.audience |= audiences[name]
		if audiences[name] == 0 {
			return fmt.Errorf("unknown audience %q; use main, research_sub, general_sub, sub or all", name)
		}
	}
	switch {
	case !toolName().MatchString(t.Name):
		return fmt.Errorf("the name %.80q must be up to 64 letters, digits and _, and not begin with a digit", t.Name)
	case len(t.Description)+len(t.Schema)+len(t.Examples) > maxPromptText:
		return fmt.Errorf("the description and schema of %s are longer than %d MiB", t.Name, maxPromptText>>20)
	case t.grant == pack.FSWrite && t.MutablePath == "":
		return fmt.Errorf("%s has the permission fs_write, so it needs mutable_path: the name of the parameter that is the file", t.Name)
	case !slices.Contains([]lua.LValueType{lua.LTNil, lua.LTString, lua.LTFunction}, t.Scopes.Type()):
		return errors.New("permission_scopes must be the name of a parameter, or a function")
	}
	if t.Schema, t.checked, err = convertSchema(t.Schema); err != nil {
		return fmt.Errorf("the schema of %s: %w", t.Name, err)
	}
	return o.may(t.grant)
}

func registerTool(c *call, t *luaTool) error {
	if err := t.complete(c.o); err != nil || t.NeedsBackground {
		return err
	}
	return c.register(true, func(r *registered) {
		r.tools = replaced(r.tools, t, func(other *luaTool) bool { return other.Name == t.Name })
	})
}

// tools returns the plugins' tools, but for those that the user has turned off by name.
func (rt *runtime) tools() []*luaTool {
	return slices.DeleteFunc(collect(rt, func(o *owner) []*luaTool { return o.tools }), func(t *luaTool) bool {
		return rt.setup.Disabled[t.Name] && !config.IsBuiltIn(t.Name)
	})
}

func (rt *runtime) luaTool(t *tools.Tool) *luaTool {
	for _, own := range rt.tools() {
		if t.Plugin == own.o.String() && t.Name == own.Name {
			return own
		}
	}
	return nil
}

func (t *luaTool) tool(st *seat) *tools.Tool {
	kind := tools.Kind(t.Kind)
	reads := slices.Contains([]tools.Kind{tools.Reads, tools.Searches, tools.Fetches}, kind)
	if !reads && kind != tools.Edits && kind != tools.Executes && kind != tools.Thinks && kind != tools.Moves {
		kind = tools.Other
	}
	return &tools.Tool{
		Name: t.Name, Kind: kind, Audience: t.audience, Plugin: t.o.String(), ReadOnly: reads && t.MutablePath == "", Spec: t.spec,
		Prepare: func(env *tools.Env, args string) (*tools.Call, error) { return t.prepare(st, env, args) },
	}
}

func (t *luaTool) spec() providers.ToolSpec {
	description := valueOr(t.described.Load(), t.Description)
	if len(t.Examples) > len("[]") {
		description += "\n\nExamples: " + string(t.Examples)
	}
	return providers.ToolSpec{Name: t.Name, Description: t.o.rt.m.host.Secrets.Mask(description), Schema: t.Schema}
}

// describeTools asks the tools that describe themselves.
func (st *seat) describeTools(ctx context.Context, rt *runtime) {
	for _, t := range rt.tools() {
		if t.Describe == nil {
			continue
		}
		if description, ok := st.callForText(ctx, t.o, t.Describe, map[string]string{"audience": "main"}); ok && description != "" {
			t.described.Store(&description)
		}
	}
}

// scoped is what permission_scopes says of a call.
type scoped struct {
	Scopes []string `lua:"scopes"`
	Force  bool     `lua:"force_prompt"`
}

func (t *luaTool) prepare(st *seat, env *tools.Env, args string) (*tools.Call, error) {
	input, err := tools.CoerceArgs(t.checked, args)
	if err != nil {
		return nil, err
	}
	var fields map[string]jsonx.Raw
	if t.Scopes.Type() == lua.LTString || t.MutablePath != "" || t.checked.Properties.Value("wake") != nil {
		_ = jsonx.Unmarshal(input, &fields) // It has just been checked.
	}
	field := func(name string) (value string) {
		if jsonx.Unmarshal(fields[name], &value) != nil {
			return string(fields[name])
		}
		return value
	}

	prepared := &tools.Call{View: tools.View{Title: t.Name}}
	var scope *scoped
	if t.Scopes.Type() == lua.LTString {
		scope = &scoped{Scopes: []string{cmp.Or(field(t.Scopes.String()), string(input))}}
	}
	if t.Header != nil || t.Start != nil || t.Scopes.Type() == lua.LTFunction {
		if err := t.introduce(st, input, prepared, &scope); err != nil {
			return nil, t.o.blame(err)
		}
	}
	var written *tools.Watched
	if name := field(t.MutablePath); t.MutablePath != "" && name != "" {
		if written, err = env.Watch(name); err != nil {
			return nil, err
		}
		prepared.Needs = []tools.Need{{Action: tools.Write, Path: written.Path}}
		prepared.Locations = []tools.Location{{Path: written.Abs}}
	}
	if scope != nil && (written == nil || !permission.Governs(t.Name)) {
		prepared.Needs = append(prepared.Needs, t.needs(env, *scope, prepared)...)
	}
	quiet := t.checked.Properties.Value("wake") != nil && field("wake") != "true"
	prepared.Run = func(ctx context.Context, progress func(string)) (tools.Result, error) {
		call := &toolCall{
			seat: st, use: session.UseOf(ctx), tool: t, title: prepared.Title,
			quiet: quiet, progress: progress, finished: make(chan struct{}),
		}
		return call.run(ctx, input, written)
	}
	return prepared, nil
}

// introduce runs the functions that come before the gate.
func (t *luaTool) introduce(st *seat, input jsonx.Raw, prepared *tools.Call, scope **scoped) error {
	e := t.o.errand(st)
	defer e.release()
	ask := func(fn lua.LValue, take func(lua.LValue) error, more ...any) error {
		return e.doWithin(t.o, quickLimit, func(c *call) error {
			results, err := c.invoke(fn, append([]any{input}, more...)...)
			if err != nil {
				return err
			}
			return take(first(results))
		})
	}
	if t.Header != nil {
		e.fail(t.o, ask(t.Header, func(v lua.LValue) error {
			prepared.Title = cmp.Or(text.Line(textOf(v), 300), t.Name)
			return nil
		}))
	}
	if t.Start != nil {
		e.fail(t.o, ask(t.Start, func(lua.LValue) error { return nil }, &toolCall{seat: st}))
	}
	if t.Scopes.Type() != lua.LTFunction {
		return nil
	}
	return ask(t.Scopes, func(v lua.LValue) error {
		err := bind.Decode(v, scope)
		if err == nil && *scope != nil && (*scope).Scopes == nil { // To overlook a misspelling would be never to ask.
			err = strict.Decode(v, scope)
		}
		return definedAt(t.Scopes, bind.Under("permission_scopes", err))
	})
}

// needs also sees to it that the title shows what the user would approve.
func (t *luaTool) needs(env *tools.Env, scope scoped, prepared *tools.Call) (needs []tools.Need) {
	if len(scope.Scopes) == 0 && scope.Force {
		scope.Scopes = []string{t.Name}
	}
	for _, s := range scope.Scopes {
		need := tools.Need{Action: tools.Use, Path: env.Here().Dir, Scope: s, AlwaysAsk: scope.Force}
		if t.grant == pack.Run || t.Kind == string(tools.Executes) || t.Name == "monitor" || strings.HasSuffix(t.Name, "bash") {
			need.Command = s
		}
		if t.Name == "bash" {
			need.Action = tools.Execute
		}
		needs = append(needs, need)
		if !strings.Contains(prepared.Title, s) {
			prepared.Title += ": " + text.Head(s, tools.MaxCommand)
		}
	}
	return needs
}
