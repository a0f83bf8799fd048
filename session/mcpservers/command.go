package mcpservers

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/text"
	"maki/session"
	"maki/tools/mcp"
)

// command is /mcp. It reads the files anew, so that a fix shows at once.
func (f *fleet) command(inv *session.Invocation) (string, error) {
	verb, name, _ := strings.Cut(inv.Args, " ")
	name = strings.TrimSpace(name)
	restart := func(m *member) bool { return verb != "" && (name == "" || name == m.config.Name) }
	switch {
	case verb != "" && verb != "restart":
		return "", session.Invalid("use `/mcp`, or `/mcp restart [server]`.")
	case name != "" && !slices.ContainsFunc(f.all(), restart):
		return "", session.Invalid("there is no MCP server %s.\n\n%s", text.Code(text.Line(name, 80)), f.report())
	}
	inv.Defer(func(ctx context.Context) (string, error) {
		if err := f.s.Configure(); err != nil {
			return "", err
		}
		f.sync(restart)
		err := f.await(ctx)
		f.s.Refresh()
		return f.report(), err
	})
	return "", nil
}

func (f *fleet) report() string {
	var lines []string
	for _, m := range f.all() {
		state, _ := m.state()
		lines = append(lines, "- "+m.title()+" "+state)
	}
	if lines == nil {
		own := filepath.Join(f.s.Host().Dirs.Config, config.MCPFile)
		lines = append(lines, "There are no MCP servers. Add one in your editor's settings, or in "+text.Code(own)+".")
	}
	for _, err := range f.read().Warnings {
		lines = append(lines, "\n"+err.Error())
	}
	if project, trusted := f.s.Project(); !trusted && project.File(config.MCPFile).Text != "" {
		lines = append(lines, "\nThe servers of "+text.Code(project.File(config.MCPFile).Path)+" are not started, since the project is not trusted.")
	}
	return strings.Join(lines, "\n")
}

func (m *member) title() string {
	return fmt.Sprintf("%s (from %s)", text.Code(text.Line(m.config.Name, 80)), cmp.Or(m.config.Source, "the editor"))
}

// state ends a sentence about the server, and says whether all is as the user wants.
func (m *member) state() (words string, well bool) {
	switch {
	case m.config.Disabled:
		return "is disabled.", true
	case m.server == nil:
		return "failed: " + m.config.Fault + ".", false
	}
	switch status := m.server.Status(); {
	case status.State == mcp.Connecting:
		return "is still connecting. Its tools will join when it is ready.", false
	case status.State == mcp.Connected:
		return fmt.Sprintf("is connected, with %s and %s.", text.Count(len(status.Tools), "tool"), text.Count(len(status.Prompts), "prompt")), true
	case len(status.Tools) > 0:
		return fmt.Sprintf("failed: %s. The next call starts it again.", text.Line(status.Err.Error(), 2<<10)), false
	default:
		return fmt.Sprintf("failed: %s. `/mcp restart` tries again.", text.Line(status.Err.Error(), 2<<10)), false
	}
}
