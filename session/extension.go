package session

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"maki/internal/config"
	"maki/session/permission"
	"maki/tools"
)

// Extension adds a feature to a session as it opens. It must be quick, and must
// not use the session until one of the feature's functions is called.
type Extension func(*Session) Feature

// Feature is all that can be added to a session. Every field is optional. Of
// tools or commands with one name, the first registered stays.
type Feature struct {
	Tools    []*tools.Tool
	Commands []Command
	// Hint is added to the system prompt.
	Hint string
	// Listen gets each live event, under the same contract as Client.Event.
	Listen func(Event)
}

// Command is a slash command, which Maki answers without the model.
type Command struct {
	Name, Description string
	Hint              string // What to type after the name, if anything.
	// Run returns the answer, in Markdown. It must be quick, and may be called
	// while a turn is under way.
	Run func(args string) (string, error)
}

func (s *Session) extend() error {
	var all []*tools.Tool
	for _, extension := range s.host.extensions {
		f := extension(s)
		s.features = append(s.features, f)
		for _, t := range f.Tools {
			if findTool(all, t.Name) == nil {
				all = append(all, t)
			}
		}
	}
	var err error
	s.tools, err = filterTools(all, s.host.Settings)
	return err
}

func filterTools(all []*tools.Tool, settings config.Settings) ([]*tools.Tool, error) {
	for _, name := range settings.AllowedTools {
		if findTool(all, permission.ToolName(name)) == nil {
			return nil, &config.Error{Source: "--allowed-tools", Err: fmt.Errorf("unknown tool %q; the tools are %s", name, strings.Join(toolNames(all), ", "))}
		}
	}
	return slices.DeleteFunc(all, func(t *tools.Tool) bool {
		named := func(name string) bool { return permission.ToolName(name) == t.Name }
		return len(settings.AllowedTools) > 0 && !slices.ContainsFunc(settings.AllowedTools, named) ||
			slices.ContainsFunc(settings.DisallowedTools, named)
	}), nil
}

func findTool(list []*tools.Tool, name string) *tools.Tool {
	if i := slices.IndexFunc(list, func(t *tools.Tool) bool { return t.Name == name }); i >= 0 {
		return list[i]
	}
	return nil
}

// ToolNames lists the tools that the model is offered.
func (s *Session) ToolNames() []string { return toolNames(s.tools) }

func toolNames(list []*tools.Tool) []string {
	names := make([]string, len(list))
	for i, t := range list {
		names[i] = t.Name
	}
	return names
}

// Commands lists the session's slash commands.
func (s *Session) Commands() (all []Command) {
	for _, f := range s.features {
		for _, c := range f.Commands {
			if !slices.ContainsFunc(all, func(have Command) bool { return have.Name == c.Name }) {
				all = append(all, c)
			}
		}
	}
	return all
}

// command returns the command that a prompt calls, if it calls one. Other text
// that starts with a slash, such as a path, is for the model.
func (s *Session) command(blocks []Block) (c Command, args string, ok bool) {
	first := slices.IndexFunc(blocks, func(b Block) bool { return b.plain() && strings.TrimSpace(b.Text) != "" })
	if first < 0 || !strings.HasPrefix(strings.TrimSpace(blocks[first].Text), "/") {
		return c, "", false
	}
	var line strings.Builder
	for _, b := range blocks[first:] {
		if b.plain() {
			line.WriteString(b.Text)
		} else {
			line.WriteString(b.place()) // A mention stands where it was typed.
		}
	}
	typed := strings.TrimSpace(line.String())[1:]
	name := typed[:strings.IndexFunc(typed+" ", unicode.IsSpace)]
	for _, c := range s.Commands() {
		if strings.EqualFold(c.Name, name) {
			return c, strings.TrimSpace(typed[len(name):]), true
		}
	}
	return c, "", false
}
