package luaplugins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/bind"
	"maki/session"
)

const maxPromptText = 1 << 20

func promptAPI() topic {
	return topic{"Prompts", "`prompt` is `system` (the default), `research`, `general` or `plan`, or a list of those. `content` is a string, or a function that is called before each turn.", []*function{
		def("api.register_prompt_hint(spec)", registerHint, "Adds to the section tool_usage, efficient_tools, conventions or after_instructions. "+
			"A function's text goes at the end of the prompt, and reaches the model as a note when it changes.").throws(),
		def("api.set_prompt(spec)", setPrompt, "Replaces a section: one of those, or identity, tone, objectivity or completion. Without a slot it sets a template "+
			"with `{{section}}` and `{{instructions}}`. The plugin whose name sorts last wins.").throws(),
	}}
}

// hint is something that a plugin puts in a prompt.
type hint struct {
	Slot    string     `lua:"slot"`
	Content lua.LValue `lua:"content,required"`
	Prompts []string   `lua:"prompt"`

	o        *owner
	replaces bool
}

func registerHint(c *call, h *hint) error {
	if slots := []string{"tool_usage", "efficient_tools", "conventions", "after_instructions"}; !slices.Contains(slots, h.Slot) {
		return fmt.Errorf("a hint cannot go in the slot %q; use %s, or set_prompt", h.Slot, strings.Join(slots, ", "))
	}
	return h.add(c)
}

func setPrompt(c *call, h *hint) error {
	h.replaces = true
	if h.Slot != "" && !slices.Contains(session.Sections, h.Slot) {
		return fmt.Errorf("unknown slot %q; use one of %s", h.Slot, strings.Join(session.Sections, ", "))
	}
	return h.add(c)
}

func (h *hint) add(c *call) error {
	h.o = c.o
	if len(h.Prompts) == 0 {
		h.Prompts = []string{string(session.SystemPrompt)}
	}
	for _, id := range h.Prompts {
		switch session.PromptID(id) {
		case session.SystemPrompt, session.ResearchPrompt, session.GeneralPrompt, session.PlanPrompt:
		default:
			return fmt.Errorf("unknown prompt %q; use system, research, general or plan", id)
		}
	}
	if content, isString := h.Content.(lua.LString); len(content) > maxPromptText || !isString && h.Content.Type() != lua.LTFunction {
		return errPromptText
	}
	return c.register(true, func(r *registered) { r.hints = append(r.hints, h) })
}

var errPromptText = errors.New("content must be a string of at most 1 MiB, or a function that returns one")

func (rt *runtime) hints(id session.PromptID) []*hint {
	all := collect(rt, func(o *owner) []*hint { return o.hints })
	return slices.DeleteFunc(all, func(h *hint) bool { return !slices.Contains(h.Prompts, string(id)) })
}

// callForText calls a function for some text, and reports whether that went well.
func (st *seat) callForText(ctx context.Context, o *owner, fn lua.LValue, args ...any) (s string, ok bool) {
	e, letGo := o.rt.errandFor(ctx, st)
	defer letGo()
	defer e.release()
	err := e.doWithin(o, quickLimit, func(c *call) error {
		results, err := c.invoke(fn, args...)
		if err == nil && lua.LVAsBool(first(results)) && (bind.Decode(results[0], &s) != nil || len(s) > maxPromptText) {
			return definedAt(fn, errPromptText)
		}
		return err
	})
	e.fail(o, err)
	return s, err == nil
}

// fillPrompts calls the functions that shape a prompt, for frame to use.
func (st *seat) fillPrompts(ctx context.Context, rt *runtime) {
	filled := map[*hint]string{}
	for _, h := range collect(rt, func(o *owner) []*hint { return o.hints }) {
		if h.Content.Type() == lua.LTFunction && (h.replaces || slices.Contains(h.Prompts, string(session.PlanPrompt))) {
			if s, ok := st.callForText(ctx, h.o, h.Content); ok {
				filled[h] = s
			}
		}
	}
	st.filled.Store(&filled)
}

func (st *seat) frame(p *session.Prompt) {
	hints := st.rt.Load().hints(p.ID)
	filled := valueOr(st.filled.Load(), nil)
	// Replacements come first, so that they do not undo hints.
	slices.SortStableFunc(hints, func(a, b *hint) int {
		switch {
		case a.replaces && b.replaces:
			return strings.Compare(a.o.name, b.o.name)
		case a.replaces:
			return -1
		case b.replaces:
			return 1
		}
		return 0
	})
	for _, h := range hints {
		content, known := filled[h]
		if fixed, isString := h.Content.(lua.LString); isString {
			content, known = string(fixed), true
		}
		switch {
		case !known, !h.replaces && h.Content.Type() == lua.LTFunction && p.ID != session.PlanPrompt:
		case !h.replaces:
			p.Add(h.Slot, content)
		case h.Slot == "":
			p.Template = content
		default:
			p.Sections[h.Slot] = content
		}
	}
}

func (st *seat) guide(ctx context.Context, id session.PromptID) string {
	var texts []string
	for _, h := range st.rt.Load().hints(id) {
		if h.replaces || h.Content.Type() != lua.LTFunction {
			continue
		}
		if s, ok := st.callForText(ctx, h.o, h.Content); ok && s != "" {
			texts = append(texts, s)
		}
	}
	return strings.Join(texts, "\n\n")
}
