// Package anthropic speaks Anthropic's Messages API.
//
// It may import providers, providers/httpapi and internal.
package anthropic

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"maki/providers"
	"maki/providers/httpapi"
)

// Version is the value of the anthropic-version header.
const Version = "2023-06-01"

const (
	defaultMaxTokens = 16384 // For a model whose limit is unknown.
	mostMaxTokens    = 64000 // A higher cap only takes room from the prompt.
	leastBudget      = 1024
)

// Provider is a Messages server.
type Provider struct {
	Endpoint *httpapi.Endpoint
}

type settings struct {
	Model       string   `json:"model"`
	Stream      bool     `json:"stream"`
	MaxTokens   int      `json:"max_tokens"`
	Thinking    thinking `json:"thinking,omitzero"`
	Temperature *float64 `json:"temperature,omitzero"`
	ToolChoice  struct {
		Type string `json:"type"`
	} `json:"tool_choice,omitzero"`
	OutputConfig struct {
		Effort providers.Effort `json:"effort"`
	} `json:"output_config,omitzero"`
}

type thinking struct {
	Type    string `json:"type"`
	Budget  int    `json:"budget_tokens,omitzero"`
	Display string `json:"display,omitzero"`
}

// Stream implements providers.Provider.
func (p *Provider) Stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	err := p.stream(ctx, req, draft)
	if providers.Rejected.Is(err) && len(draft.Parts()) == 0 && staleSignature(err.Error()) {
		req.Conversation.ForgetReasoning()
		return p.stream(ctx, req, draft)
	}
	return err
}

func staleSignature(message string) bool {
	return strings.Contains(message, "bound to a different conversation") ||
		strings.Contains(message, "signature") && strings.Contains(message, "thinking")
}

func (p *Provider) stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	s := settings{Model: req.Model.ID, Stream: true, MaxTokens: min(cmp.Or(req.Model.MaxOutput, defaultMaxTokens), mostMaxTokens)}
	extra, custom := req.Model.Thinking.Fields[req.Effort]
	if !custom {
		s.think(req.Model, req.Effort)
	}
	// With the tools and the system prompt, two messages make the four cache marks allowed.
	preamble, older, newest := req.Conversation.Encode(format{httpapi.OneOff(req)}, 2, req.Model.Vision != providers.No)
	if s.Thinking.Type == "enabled" && unsignedLoop(req.Conversation, older, newest) {
		s.Thinking = thinking{}
	}
	if s.Thinking.Type != "enabled" && s.Thinking.Type != "adaptive" { // Thinking fixes the temperature.
		s.Temperature = req.Model.Temperature
	}
	if req.NoCalls && req.Conversation.HasTools() {
		s.ToolChoice.Type = "none"
	}
	return p.Endpoint.Negotiate(req.Model.ID, draft, func() error {
		body := httpapi.Body(s, extra, preamble, older, newest)
		return p.Endpoint.Stream(ctx, "/v1/messages", body, draft, &decoder{draft: draft, blocks: map[int]*openBlock{}})
	},
		httpapi.Field("temperature", &s.Temperature),
		httpapi.Field("display", &s.Thinking.Display),
		httpapi.Choice("output_config", &s.OutputConfig.Effort),
	)
}

// unsignedLoop reports whether a tool loop is under way that did not open with
// a signed thought. Thinking on a budget cannot be turned on until it ends.
func unsignedLoop(c *providers.Conversation, older, newest []byte) bool {
	var opening []providers.Part
	for i := c.Len() - 1; i >= 0; i-- {
		if m := c.Message(i); m.Role == providers.Assistant {
			if !slices.ContainsFunc(m.Parts, func(p providers.Part) bool { return p.Kind == providers.CallPart }) {
				break
			}
			opening = m.Parts
		}
	}
	if opening == nil {
		return false
	}
	// Only the encoding tells whether the thought is of this epoch, and so is sent.
	b, _ := blockOf(opening[0])
	proof := []byte(cmp.Or(b.Signature, b.Data))
	return len(proof) == 0 || !bytes.Contains(newest, proof) && bytes.LastIndex(older, proof) < 0
}

func (s *settings) think(model providers.Model, effort providers.Effort) {
	switch t := model.Thinking; {
	case t.Support == providers.No:
	case effort == providers.Off && strings.Contains(model.ID, "sonnet-5-5"):
		s.Thinking.Type = "between_tools" // The least that this model accepts.
	case effort == providers.Off:
		s.Thinking.Type = "disabled"
	case t.Adaptive:
		s.Thinking = thinking{Type: "adaptive", Display: "summarized"}
		if effort != providers.Adaptive && len(t.Levels) > 0 {
			s.OutputConfig.Effort = effort
		}
	case slices.Contains(providers.Levels, effort):
		budget := min(leastBudget<<slices.Index(providers.Levels, effort)*2, s.MaxTokens*3/4)
		if budget >= leastBudget {
			s.Thinking = thinking{Type: "enabled", Budget: budget}
		}
	}
}
