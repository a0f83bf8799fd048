package luaplugins

import (
	"slices"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/tools"
)

type toolInfo struct {
	Name        string         `lua:"name"`
	Description string         `lua:"description"`
	Schema      jsonx.Raw      `lua:"schema"`
	Audiences   []string       `lua:"audiences"`
	Kind        string         `lua:"kind,omitzero"`
	Enabled     bool           `lua:"enabled"`
	Header      *lua.LFunction `lua:"header"`
	Restore     *lua.LFunction `lua:"restore"`
}

// knownTools are the current session's or, where there is none, the plugins' and those of a workspace.
func (c *call) knownTools() (all []*tools.Tool) {
	if st := c.current(); st != nil {
		all = st.s.Tools(tools.Main | tools.General | tools.Research | tools.Nobody)
	} else {
		all = (&tools.Env{Settings: func() *config.Setup { return &c.rt.setup }}).Builtins()
	}
	c.rt.mu.Lock()
	own := slices.Clone(c.o.tools)
	c.rt.mu.Unlock()
	for _, t := range append(c.rt.tools(), own...) {
		if tools.Find(all, t.Name) == nil {
			all = append(all, t.tool(nil))
		}
	}
	return all
}

func infoOf(t *tools.Tool) toolInfo {
	spec := t.Spec()
	info := toolInfo{Name: t.Name, Description: spec.Description, Schema: spec.Schema, Kind: string(t.Kind), Enabled: true}
	for _, name := range []string{"main", "research_sub", "general_sub"} {
		if t.Serves(audiences[name]) {
			info.Audiences = append(info.Audiences, name)
		}
	}
	return info
}

func getTools(c *call, _ *lua.LTable) []toolInfo { return mapped(c.knownTools(), infoOf) }

func getTool(c *call, name string) *toolInfo {
	t := tools.Find(c.knownTools(), name)
	if t == nil {
		return nil
	}
	info := infoOf(t)
	if own := c.rt.luaTool(t); own != nil && c.o.mayUse(t) == nil {
		info.Header, info.Restore = own.Header, own.Restore
	}
	return &info
}
