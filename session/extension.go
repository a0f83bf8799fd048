package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"maki/internal/config"
	"maki/providers"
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
	// Open is called once a saved session has been read, to take up what was saved.
	Open func() error

	// The runner calls the rest, with the context of its run.

	// Drive is called between turns, and whenever a waiting run has news.
	Drive func(context.Context, Pending) Drive
	// BeforeRequest is called before every model request, and may call Halt.
	BeforeRequest func(context.Context, providers.Model)
	// Brief returns what the model should be told at this step, if anything.
	Brief func(context.Context) string
	// Anchor returns what the model must still have, word for word, after a compaction.
	Anchor func() string
	// AfterRun is called before a run's prompts are answered.
	AfterRun func(context.Context, Outcome)
}

// Pending is what a run has before it, between turns.
type Pending struct {
	Prompt   bool     // The user has sent a message.
	Report   bool     // A report that wakes has come.
	Expected []string // The work that may yet send one.
}

// Drive is what a feature wants of a run. The zero Drive is nothing.
type Drive struct {
	Go    bool      // Take a turn now.
	Until time.Time // Stay open until then.
}

// Command is a slash command, which Maki answers without the model.
type Command struct {
	Name, Description string
	Hint              string // What to type after the name, if anything.
	// Run returns the answer, if any, in Markdown, or an InvalidError for the user's
	// mistake. It must be quick, and may be called while a turn is under way.
	Run func(*Invocation) (string, error)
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
	for _, name := range s.host.Settings.DisallowedTools {
		if findTool(all, permission.ToolName(name)) == nil && !slices.Contains(upstreamTools, permission.ToolName(name)) {
			s.Warn(fmt.Sprintf("--disallowed-tools names %q, but there is no such tool. To forbid some commands, use permissions.toml.", name))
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
