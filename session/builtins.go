package session

import (
	"cmp"
	"fmt"
	"strings"

	"maki/internal/text"
	"maki/tools"
)

// builtins is the feature that every session has.
func builtins(s *Session) Feature {
	return Feature{
		Tools: tools.Builtins(),
		Commands: []Command{
			{Name: "help", Description: "List the commands", Run: s.help},
			{Name: "status", Description: "Show the session, its model and what it has spent", Run: s.status},
			{Name: "permissions", Description: "Show the permission rules in force", Run: s.permissions},
		},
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
	cost := "unknown"
	if spent.Priced {
		cost = fmt.Sprintf("$%.4f", spent.Cost)
	}
	return fmt.Sprintf("- Session: %s\n- Folder: %s\n- Model: %s, effort %s\n- Mode: %s, permissions %s\n"+
		"- Context: %d of %d tokens\n- Spent: %d tokens in (%d from cache), %d out; cost %s",
		text.Code(s.ID), text.Code(s.Dir()), text.Code(cmp.Or(o.Model.Spec(), "none")), o.Effort, o.Mode, o.Level,
		s.state.context, o.Model.Window, spent.Total()-spent.Output, spent.CacheRead, spent.Output, cost), nil
}

func (s *Session) permissions(*Invocation) (string, error) {
	if err := s.configure(); err != nil {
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
	if c := s.setup.Load(); c.needsTrust {
		lines = append(lines, "\n"+text.Code(c.project.Dir())+" is not trusted, so only its deny rules apply.")
	}
	return strings.Join(lines, "\n"), nil
}
