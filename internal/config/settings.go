package config

import (
	"cmp"
	"slices"
	"strings"
)

// Settings are the user's choices for every session of a process: its flags.
type Settings struct {
	Model              string
	Fallback           []string
	Yolo               bool // Allow, unasked, what no rule denies.
	Trust              bool // Trust every project, for this process only.
	MaxTurns           int  // Model requests in one turn; 0 for no limit.
	AllowedTools       []string
	DisallowedTools    []string
	SystemPrompt       string
	AppendSystemPrompt string
	Wake               Wake // Empty to suit the client.
	Script             bool // The process ends with its last prompt, so nothing can be pushed.
	NoPlugins          bool // Run none of the user's Lua.
	NoCommands         bool // Offer no commands from Markdown files.
}

// Over returns a setup with the flags in place of what it sets. What is
// forbidden or appended adds up.
func (f Settings) Over(s Setup) *Setup {
	a := &s.Agent
	s.Yolo = s.Yolo || f.Yolo
	a.MaxTurns = cmp.Or(f.MaxTurns, a.MaxTurns)
	a.Wake = cmp.Or(f.Wake, a.Wake)
	a.SystemPrompt = cmp.Or(f.SystemPrompt, a.SystemPrompt)
	a.AppendSystemPrompt = strings.TrimSpace(a.AppendSystemPrompt + "\n\n" + f.AppendSystemPrompt)
	a.DisallowedTools = slices.Concat(a.DisallowedTools, f.DisallowedTools)
	if a.Wake == "auto" || a.Wake == WakePush && f.Script {
		a.Wake = ""
	}
	if len(f.AllowedTools) > 0 {
		a.AllowedTools = f.AllowedTools
	}
	if f.Fallback != nil {
		s.Provider.Fallback = f.Fallback
	}
	return &s
}

// Wake is how a report that wakes gets its turn when no turn is under way.
type Wake string

// The ways of waking.
const (
	WakePush       Wake = "push"        // Between prompts.
	WakeHold       Wake = "hold"        // By keeping the prompt open.
	WakeNextPrompt Wake = "next-prompt" // Not at all: it waits for the user.
)
