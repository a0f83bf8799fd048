// Package custom turns Markdown files into slash commands that become prompts.
//
// It may import session, tools and internal.
package custom

import (
	"context"
	_ "embed"
	"strings"

	"maki/internal/frontmatter"
	"maki/session"
	"maki/tools"
)

const placeholder = "$ARGUMENTS"

var (
	//go:embed init.md
	initPrompt string
	//go:embed review.md
	reviewPrompt string
)

// Extension adds /init, /review and the commands of the user and the project to a session.
func Extension(s *session.Session) session.Feature {
	bundled := func(prompt string) func(*session.Invocation) (string, error) {
		return func(inv *session.Invocation) (string, error) { return send(inv, strings.TrimSpace(prompt)) }
	}
	feature := session.Feature{Name: "commands", Commands: []session.Command{
		{Name: "init", Description: "Write or improve the project's AGENTS.md", Hint: "[what to stress]", Run: bundled(initPrompt)},
		{Name: "review", Description: "Review changes for defects", Hint: "[branch | commit | files]", Run: bundled(reviewPrompt)},
	}}
	if s.Host().Settings.NoCommands {
		return feature
	}
	sh := &shelf{s: s, cache: frontmatter.Cache[header]{Digest: digest}}
	feature.Ready = func(context.Context) error { sh.scan(); return nil }
	feature.Warm = func(context.Context) {
		if sh.scan() {
			s.Refresh()
		}
	}
	feature.Late = func() ([]*tools.Tool, []session.Command) {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		return nil, sh.commands
	}
	return feature
}

// send gives the model a template with the arguments in it, as they were typed.
func send(inv *session.Invocation, template string) (string, error) {
	prompt := strings.ReplaceAll(template, placeholder, inv.Args)
	if inv.Args != "" && !strings.Contains(template, placeholder) {
		prompt += "\n\n" + inv.Args
	}
	if strings.TrimSpace(prompt) == "" {
		return "", session.Invalid("this command needs some text after its name.")
	}
	return "", inv.Send(session.Block{Text: prompt})
}
