package cli

import (
	"maki/session"
	"maki/session/custom"
	"maki/session/goal"
	"maki/session/mcpservers"
	"maki/session/memory"
	"maki/session/monitor"
	"maki/session/picker"
	"maki/session/pin"
	"maki/session/question"
	"maki/session/skill"
	"maki/session/task"
	"maki/session/undo"
	"maki/session/webfetch"
)

// features are those of every session. Of two that want a name, the earlier has it.
func (a *app) features() []session.Extension {
	return []session.Extension{
		goal.Extension,
		monitor.Extension,
		task.Extension,
		undo.Extension,
		picker.Extension,
		pin.Extension,
		webfetch.Extension,
		question.Extension,
		memory.Extension,
		skill.Extension,
		custom.Extension,
		mcpservers.Extension(Version),
		a.plugins.Extension,
	}
}
