package session

import (
	"maps"
	"slices"

	"maki/internal/config"
	"maki/session/permission"
)

// Isolate makes the host one for trials, whose outcome must depend on the model
// and not on the user's habits. It must be called before any session opens.
//
// All that sessions save goes under dir. They keep the user's providers, plugins
// and deny rules, but no allow rule, fallback model, MCP server or SSH host.
func (h *Host) Isolate(dir string) {
	h.isolated = dir
	h.store.Dir = h.records().Own("sessions")
}

// records are the folders in which sessions save things.
func (h *Host) records() config.Dirs {
	if h.isolated == "" {
		return h.Dirs
	}
	return config.Dirs{State: h.isolated}
}

// confine takes from a configuration what an isolated session may not have.
func (s *Session) confine(c *configuration) {
	if s.host.isolated == "" {
		return
	}
	denials := slices.DeleteFunc(c.rules.Rules, func(r permission.Rule) bool { return !r.Deny })
	c.rules = permission.File{Rules: append(denials, s.opened.Rules...), Defaults: map[string]permission.Decision{"": permission.Deny}}
	disabled := map[string]bool{}
	maps.Copy(disabled, c.settings.Disabled)
	disabled[remoteFeature], disabled["mcp"] = true, true
	c.settings.Disabled, c.settings.Yolo = disabled, s.host.Settings.Yolo
}
