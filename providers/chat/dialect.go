package chat

import (
	"strings"

	"maki/providers"
	"maki/providers/httpapi"
	"maki/providers/responses"
)

// Dialect is how a server departs from the common form, which is the zero Dialect.
type Dialect struct {
	// OpenRouter nests the effort, caches only when asked, and routes by session.
	OpenRouter bool

	history
	family             family
	completionCap      bool // The cap is max_completion_tokens.
	thinkingSwitch     bool // Thinking is turned on and off apart from its effort.
	noNone             bool // There is no effort "none".
	noStreamOptions    bool // Usage comes unasked.
	noToolChoice       bool // Calls cannot be forbidden.
	reasoningUncounted bool // completion_tokens leaves out the reasoning.
	props              bool // The window is at /props.
}

// history is what a server demands of earlier messages.
type history struct {
	plainIDs        bool // Call ids are limited in length.
	nineCharIDs     bool // Call ids are nine letters or digits.
	alwaysReasoning bool // Every assistant message has reasoning_content.
	answerResults   bool // A user message cannot follow a result.
}

// family says whose models a server has, and so what their ids tell.
type family int

const (
	gpt family = iota + 1
	deepSeek
	glm
	mistral
	grok
)

// The dialects.
var (
	OpenAI     = Dialect{family: gpt, completionCap: true, history: history{plainIDs: true}}
	OpenRouter = Dialect{OpenRouter: true}
	DeepSeek   = Dialect{family: deepSeek, thinkingSwitch: true, noNone: true, history: history{alwaysReasoning: true}}
	ZAI        = Dialect{family: glm, thinkingSwitch: true, noNone: true, noStreamOptions: true, noToolChoice: true}
	Mistral    = Dialect{family: mistral, noNone: true, noStreamOptions: true, history: history{nineCharIDs: true, answerResults: true}}
	XAI        = Dialect{family: grok, noNone: true, reasoningUncounted: true}
	LlamaCpp   = Dialect{props: true}
	// Fireworks refuses reasoning_effort beside thinking; the common form sends only the first.
	Fireworks = Dialect{}
)

// WithoutStreamOptions returns the dialect for a server that refuses stream_options.
func (d Dialect) WithoutStreamOptions() Dialect {
	d.noStreamOptions = true
	return d
}

// Describe returns what a model's id tells of its thinking.
func (d Dialect) Describe(id string) providers.Model {
	id = strings.ToLower(id)
	thinks := func(required bool, levels ...providers.Effort) providers.Model {
		return providers.Model{Thinking: providers.Thinking{Support: providers.Yes, Required: required, Levels: levels}}
	}
	switch d.family {
	case gpt:
		return responses.Describe(id)
	case deepSeek:
		return thinks(id == "deepseek-reasoner", providers.High, providers.Max)
	case glm:
		if strings.HasPrefix(id, "glm-5.3") {
			return thinks(true, providers.Low, providers.High, providers.Max)
		} else if strings.HasPrefix(id, "glm-5.2") {
			return thinks(false, providers.High, providers.Max)
		}
	case mistral: // The listing says which models think.
		return providers.Model{Thinking: providers.Thinking{Levels: []providers.Effort{providers.High}}}
	case grok:
		switch {
		case strings.Contains(id, "non-reasoning"):
			return providers.Model{Thinking: providers.Thinking{Support: providers.No}}
		case strings.HasPrefix(id, "grok-4.6"):
			return thinks(true, providers.Low, providers.Medium, providers.High, providers.XHigh)
		case httpapi.HasPrefix(id, "grok-3-mini", "grok-4"):
			return thinks(true, providers.Low, providers.Medium, providers.High)
		}
	}
	return providers.Model{}
}

// think asks for an effort in the dialect's words.
func (d Dialect) think(s *settings, effort providers.Effort, tools bool) {
	name := httpapi.OpenAIEffort(effort)
	if d.thinkingSwitch && effort == providers.Off {
		s.Thinking.Type = "disabled"
	} else if d.thinkingSwitch && name != "" {
		s.Thinking.Type = "enabled"
	}
	// On this wire, OpenAI's newer models take tools only if they do not reason.
	switch limited := d.family == gpt && tools; {
	case d.OpenRouter:
		s.Reasoning.Effort = name
	case limited && httpapi.HasPrefix(s.Model, "gpt-5.6", "gpt-6"):
		s.ReasoningEffort = "none"
	case limited && strings.HasPrefix(s.Model, "gpt-5.4"), d.noNone && effort == providers.Off:
	default:
		s.ReasoningEffort = name
	}
}
