package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/text"
	"maki/providers"
	"maki/session/permission"
	"maki/tools"
)

// kit is what a session's features add up to at one moment. It does not change.
type kit struct {
	features []Feature // Those that are turned on.
	all      []*tools.Tool
	tools    []*tools.Tool // Those of all that the user allows.
	commands []Command
	clashes  map[clash][]string // The names that a plugin could not have.
}

// clash is a plugin that wants names which a built-in feature or another plugin has.
type clash struct{ plugin, feature, other string }

// Refresh asks the features again for what they offer. The next request has the new tools.
func (s *Session) Refresh() {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	k := assemble(s.extensions, s.Settings())
	last := s.kit.Swap(k)
	same := func(a, b Command) bool { return a.Name == b.Name && a.Description == b.Description && a.Hint == b.Hint }
	if last != nil && s.ctx.Err() == nil && !slices.EqualFunc(last.commands, k.commands, same) {
		s.show(CommandsChanged{k.commands})
	}
}

func assemble(features []Feature, settings *config.Setup) *kit {
	k := &kit{clashes: map[clash][]string{}}
	holders := map[string]clash{}
	claim := func(f Feature, name, plugin string) bool {
		bare := strings.TrimPrefix(name, "/")
		switch holder, taken := holders[name]; {
		case plugin == "" && settings.Disabled[bare]:
			return false
		case taken && plugin != "":
			holder.plugin = plugin
			k.clashes[holder] = append(k.clashes[holder], text.Code(name))
			return false
		case taken:
			return false
		}
		holders[name] = clash{feature: cmp.Or(f.Name, bare), other: plugin}
		return true
	}
	for _, f := range features {
		if settings.Disabled[f.Name] {
			continue
		}
		k.features = append(k.features, f)
		if f.Late != nil {
			late, commands := f.Late()
			f.Tools, f.Commands = slices.Concat(f.Tools, late), slices.Concat(f.Commands, commands)
		}
		for _, t := range f.Tools {
			if claim(f, t.Name, t.Plugin) {
				k.all = append(k.all, t)
			}
		}
		for _, c := range f.Commands {
			if claim(f, "/"+strings.ToLower(c.Name), c.Plugin) {
				k.commands = append(k.commands, c)
			}
		}
	}
	allowed, forbidden := settings.Agent.AllowedTools, settings.Agent.DisallowedTools
	k.tools = slices.DeleteFunc(slices.Clone(k.all), func(t *tools.Tool) bool {
		named := func(name string) bool { return meansTool(name, t) }
		return len(allowed) > 0 && !slices.ContainsFunc(allowed, named) || slices.ContainsFunc(forbidden, named)
	})
	return k
}

// meansTool reports whether a name in the user's settings stands for a tool.
func meansTool(name string, t *tools.Tool) bool {
	local := permission.ToolName(name)
	return name == t.Name || local == t.Name || t.Plugin == "" && tools.RemotePrefix+local == t.Name
}

// Ready brings the configuration and the features up to date, asking the user
// what must be asked, and warns of what will have no effect.
func (s *Session) Ready(ctx context.Context) error {
	if s.parent != nil {
		return nil
	}
	select {
	case s.readying <- struct{}{}:
		defer func() { <-s.readying }()
	case <-ctx.Done():
		return ctx.Err()
	}
	defer s.ensureModel()
	if err := s.reconfigure(ctx); err != nil {
		return err
	}
	for _, f := range s.extensions {
		if f.Ready != nil && !s.Settings().Disabled[f.Name] {
			if err := cmp.Or(ctx.Err(), f.Ready(ctx)); err != nil {
				return err
			}
		}
	}
	s.Refresh()
	s.showWarnings(ctx)
	return cmp.Or(s.Profile().Err, s.checkToolNames())
}

// knows reports whether a name in the user's settings is a tool's, in this session or in others.
func (k *kit) knows(name string) bool {
	return slices.ContainsFunc(k.all, func(t *tools.Tool) bool { return meansTool(name, t) }) || config.IsBuiltIn(permission.ToolName(name))
}

func (s *Session) checkToolNames() error {
	k, settings := s.kit.Load(), s.Settings()
	for _, name := range settings.Agent.DisallowedTools {
		if !k.knows(name) {
			s.warnOnce(fmt.Sprintf("--disallowed-tools names %q, but there is no such tool. To forbid some commands, use permissions.toml.", name))
		}
	}
	for _, name := range settings.Agent.AllowedTools {
		if !k.knows(name) && !tools.IsMCP(name) { // An MCP server may be late.
			return &config.Error{Source: "--allowed-tools", Err: fmt.Errorf("unknown tool %q; the tools are %s", name, strings.Join(toolNames(k.all), ", "))}
		}
	}
	return nil
}

// clashWarnings say how to choose a plugin's names over those that stand.
func (k *kit) clashWarnings() (warnings []string) {
	for c, names := range k.clashes {
		lost := strings.Join(names, ", ")
		if c.other != "" {
			warnings = append(warnings, fmt.Sprintf("The plugins %s and %s both have %s. That of %[1]s is used.", c.other, c.plugin, lost))
		} else {
			warnings = append(warnings, fmt.Sprintf("Maki keeps its own %s in place of the plugin %s's. To use the plugin's, set `plugins.%s.enabled = false` in maki.setup.",
				lost, c.plugin, c.feature))
		}
	}
	slices.Sort(warnings)
	return warnings
}

func (s *Session) features() []Feature { return s.kit.Load().features }

// Tools returns the tools that an audience may call.
func (s *Session) Tools(audience tools.Audience) []*tools.Tool {
	return slices.DeleteFunc(slices.Clone(s.kit.Load().tools), func(t *tools.Tool) bool { return !t.Serves(audience) })
}

func (s *Session) offered() []*tools.Tool {
	return slices.DeleteFunc(s.Tools(s.audience), func(t *tools.Tool) bool { return t.Hidden })
}

// ToolNames lists the tools that the model is offered.
func (s *Session) ToolNames() []string { return toolNames(s.offered()) }

func toolNames(list []*tools.Tool) []string {
	names := make([]string, len(list))
	for i, t := range list {
		names[i] = t.Name
	}
	return names
}

func (s *Session) toolSpecs() (specs []providers.ToolSpec) {
	for _, t := range s.offered() {
		specs = append(specs, t.Spec())
	}
	return specs
}

// Commands lists the session's slash commands.
func (s *Session) Commands() []Command { return s.kit.Load().commands }
