package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/providers"
	"maki/providers/registry"
)

// builtins is the feature that every session has.
func builtins(s *Session) Feature {
	return Feature{
		Commands: []Command{
			{Name: "help", Description: "List the commands", Run: s.informed(s.help)},
			{Name: "status", Description: "Show the session, its model and what it has spent", Run: s.informed(s.status)},
			{Name: "usage", Description: "Show tokens, cache hits and cost, by model", Run: s.usage},
			{Name: "context", Description: "Show what fills the model's window", Run: s.informed(s.context)},
			{Name: "compact", Description: "Replace the earlier conversation with a summary", Hint: "[what to keep]", Run: s.compactCommand},
			{Name: "permissions", Description: "Show the permission rules in force", Run: s.permissions},
		},
	}
}

// informed has a report wait for the commands, the tools and the model's window,
// in a session that has not been warmed, as that of a single prompt has not.
func (s *Session) informed(report func(*Invocation) (string, error)) func(*Invocation) (string, error) {
	return func(inv *Invocation) (string, error) {
		if s.warmed.Load() {
			return report(inv)
		}
		inv.Defer(func(ctx context.Context) (string, error) {
			// A report is of most use when the set-up is broken.
			_ = s.Ready(ctx)
			_, _, _ = s.Catalog().Connect(ctx, s.ModelSpec(), nil)
			return report(inv)
		})
		return "", nil
	}
}

func (s *Session) help(*Invocation) (string, error) {
	var lines []string
	for _, c := range s.Commands() {
		lines = append(lines, fmt.Sprintf("- %s: %s", text.Code(strings.TrimSpace("/"+c.Name+" "+c.Hint)), c.Description))
	}
	return strings.Join(lines, "\n"), nil
}

func (s *Session) status(*Invocation) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, spent := s.optionsLocked(), s.state.spent
	return fmt.Sprintf("- Session: %s\n- Folder: %s\n- Model: %s, effort %s\n- Mode: %s, permissions %s\n"+
		"- Context: %d of %d tokens\n- Spent: %d tokens in (%d from cache), %d out; cost %s",
		text.Code(s.ID), text.Code(s.Dir()), text.Code(cmp.Or(o.Model.Spec(), "none")), o.Effort, o.Mode, o.Level,
		s.state.context, o.Model.Window, spent.Sent(), spent.CacheRead, spent.Output, cost(spent)), nil
}

// usage adds what the provider says of the user's plan, if a plugin can ask it.
func (s *Session) usage(inv *Invocation) (string, error) {
	catalog, spec := s.Catalog(), s.ModelSpec()
	if catalog.PluginOf(catalog.Describe(spec).Provider) == nil {
		return s.spending(), nil
	}
	inv.Defer(func(ctx context.Context) (plan string, _ error) {
		provider, _, err := catalog.Connect(ctx, spec, nil)
		if metered, ok := provider.(registry.Metered); ok && err == nil {
			plan, err = metered.Meter(ctx)
		}
		if err != nil {
			plan = "The provider could not be asked: " + err.Error()
		}
		return join("\n\n", s.spending(), plan), nil
	})
	return "", nil
}

func (s *Session) spending() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.state.spentOn) == 0 {
		return "No model has been used in this session."
	}
	row := func(name string, u providers.Usage) string {
		in := u.Sent()
		return fmt.Sprintf("\n| %s | %d | %d (%d%%) | %d | %d | %s |", name, in, u.CacheRead, 100*u.CacheRead/max(1, in), u.CacheWrite, u.Output, cost(u))
	}
	table := "| Model | Tokens in | Cache hits | Cache writes | Tokens out | Cost |\n|---|--:|--:|--:|--:|--:|"
	for _, model := range slices.Sorted(maps.Keys(s.state.spentOn)) {
		table += row(text.Code(model), s.state.spentOn[model])
	}
	if len(s.state.spentOn) > 1 {
		table += row("Total", s.state.spent)
	}
	return table
}

func cost(u providers.Usage) string {
	if !u.Priced {
		return "unknown"
	}
	return fmt.Sprintf("$%.4f", u.Cost)
}

func (s *Session) context(*Invocation) (string, error) {
	system := providers.Estimate(providers.Text(s.framing().around(s.instructions(), s.guide(s.ctx, s.promptID))))
	definitions := providers.EstimateTools(s.toolSpecs())
	s.mu.Lock()
	defer s.mu.Unlock()
	summary, byRole := 0, map[providers.Role]int{}
	for i, m := range s.state.conversation.Messages() {
		if i == 0 && s.state.folded {
			summary = providers.Estimate(m.Parts...)
		} else {
			byRole[m.Role] += providers.Estimate(m.Parts...)
		}
	}
	used, window := s.state.size(), s.windowLocked()
	if s.state.conversation.Len() == 0 {
		used = system + definitions
	}
	const report = `The context holds %d of %d tokens (%d%%). Compaction begins at %d.

| Part | Tokens, estimated |
|---|--:|
| System prompt and instructions | %d |
| Tool definitions | %d |
| Summary and pins | %d |
| Your messages and notes | %d |
| The model's replies | %d |
| Tool results | %d |`
	return fmt.Sprintf(report, used, window, 100*used/window, s.compactionLimit(window),
		system, definitions, summary, byRole[providers.User], byRole[providers.Assistant], byRole[providers.Tool]), nil
}

func (s *Session) permissions(*Invocation) (string, error) {
	if err := s.Configure(); err != nil {
		return "", err
	}
	policy := s.policy.Load()
	lines := []string{fmt.Sprintf("The permission level is %s, with %s.", policy.Level, text.Count(len(policy.Rules()), "rule"))}
	for _, r := range policy.Rules() {
		verb := "allow"
		if r.Deny {
			verb = "deny"
		}
		lines = append(lines, fmt.Sprintf("- %s %s %s, from %s", verb, r.Tool, text.Code(r.Pattern), r.Source()))
	}
	if c := s.config.Load(); c.needsTrust {
		lines = append(lines, "\n"+text.Code(c.project.Dir())+" is not trusted, so only its deny rules apply.")
	}
	return strings.Join(lines, "\n"), nil
}
