package mcpservers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/session"
	"maki/tools"
	"maki/tools/mcp"
)

const loadedKey = "mcp.loaded"

// offer returns the servers' tools and prompts. If there are many tools, those
// that no search has found yet are hidden.
func (f *fleet) offer() (offered []*tools.Tool, commands []session.Command) {
	f.mu.Lock()
	defer f.mu.Unlock()
	settings := f.s.Settings()
	ruledOut := func(name string) bool {
		return settings.Disabled[name] || slices.Contains(settings.Agent.DisallowedTools, name)
	}
	searchable := len(settings.Agent.AllowedTools) == 0 && !ruledOut(mcp.SearchName) // Tools that the user has named need no finding.
	var deferred []*tools.Tool
	for _, m := range f.members {
		if m.server == nil {
			continue
		}
		status := m.server.Status()
		for _, t := range status.Tools {
			if searchable && !m.config.AlwaysLoad && !ruledOut(t.Name) {
				deferred = append(deferred, t)
			} else {
				offered = append(offered, t) // The session drops those that are ruled out.
			}
		}
		for _, p := range status.Prompts {
			commands = append(commands, promptCommand(p))
		}
	}
	if len(deferred) <= f.deferTools {
		return append(offered, deferred...), commands
	}
	offered = append(offered, mcp.SearchTool(deferred, f.load))
	for _, t := range deferred {
		hidden := *t
		hidden.Hidden = !slices.Contains(f.loaded, t.Name)
		offered = append(offered, &hidden)
	}
	return offered, commands
}

// load has tools offered for the rest of the session, after a restart too.
func (f *fleet) load(names []string) error {
	f.syncing.Lock() // It orders the records.
	defer f.syncing.Unlock()
	f.mu.Lock()
	loaded := slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.loaded, names))))
	f.loaded = loaded
	f.mu.Unlock()
	f.s.Refresh()
	return f.s.Save(loadedKey, loaded)
}

func promptCommand(p mcp.Prompt) session.Command {
	return session.Command{Name: p.Name, Description: p.Description, Hint: p.Hint(), Run: func(inv *session.Invocation) (string, error) {
		values, extra, err := p.Bind(inv.Args)
		if err != nil {
			return "", session.Invalid("%v", err)
		}
		inv.Defer(func(ctx context.Context) (string, error) {
			content, err := p.Get(ctx, values)
			if err != nil {
				return "", session.Invalid("%v", err)
			}
			var message []session.Block
			if words := strings.TrimSpace(content.Text + "\n\n" + extra); words != "" {
				message = append(message, session.Block{Text: words})
			}
			for _, image := range content.Images {
				message = append(message, session.Block{Image: image})
			}
			return "", inv.Send(message...)
		})
		return "", nil
	}}
}

// guide returns what the servers say of how to use their tools.
func (f *fleet) guide(context.Context, session.PromptID) string {
	var parts []string
	for _, m := range f.all() {
		if m.server == nil {
			continue
		}
		if status := m.server.Status(); len(status.Tools) > 0 && strings.TrimSpace(status.Instructions) != "" {
			parts = append(parts, fmt.Sprintf("The MCP server %s describes its tools so:\n%s", m.server.Prefix, text.Fence(status.Instructions)))
		}
	}
	return strings.Join(parts, "\n\n")
}
