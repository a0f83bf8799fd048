package cli

import (
	"maki/session"
	"maki/session/goal"
	"maki/session/monitor"
	"maki/session/picker"
	"maki/session/pin"
)

// features are those of every session. Of two that want a name, the earlier has it.
func (a *app) features() []session.Extension {
	return []session.Extension{goal.Extension, monitor.Extension, picker.Extension, pin.Extension}
}
