package tools

import (
	"fmt"
	"strings"
	"sync"

	"maki/internal/config"
	"maki/providers"
)

// RemotePrefix begins the name of each workspace tool when the workspace is an SSH host.
const RemotePrefix = "ssh_"

var workspaceTools = sync.OnceValue(func() []*Tool {
	return []*Tool{readTool(), writeTool(), editTool(), multieditTool(), listTool(), globTool(), grepTool(), indexTool(), bashTool()}
})

// Builtins returns the tools that every session starts with, named for the
// workspace and described with the limits that are in force.
func (e *Env) Builtins() (all []*Tool) {
	settings, l := e.Settings(), e.limits()
	fill := strings.NewReplacer(
		"{timeout}", fmt.Sprint(l.timeout), "{lines}", fmt.Sprint(l.read.MaxLines), "{matches}", fmt.Sprint(l.grepMatches), "{edit}", e.toolName("edit"),
	).Replace
	for _, t := range workspaceTools() {
		if turnedOff(settings, t.Name) {
			continue
		}
		named := *t
		named.Name = e.toolName(t.Name)
		named.Spec = func() providers.ToolSpec {
			spec := t.Spec()
			return providers.ToolSpec{Name: named.Name, Description: fill(spec.Description), Schema: []byte(fill(string(spec.Schema)))}
		}
		all = append(all, &named)
	}
	if e.Remote() == nil {
		all = append(all, moveTool())
	}
	return append(all, todoTool())
}

func turnedOff(settings *config.Setup, tool string) bool {
	return settings.Disabled[tool] || tool == "multiedit" && !settings.Plugins.Edit.Multiedit
}
