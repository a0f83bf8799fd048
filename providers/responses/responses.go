// Package responses speaks OpenAI's Responses API, with nothing stored on the server.
//
// It may import providers, providers/httpapi and internal.
package responses

import (
	"context"
	"strings"

	"maki/providers"
	"maki/providers/httpapi"
)

// leastCap is the lowest max_output_tokens that the API takes.
const leastCap = 16

// Provider is a Responses server.
type Provider struct {
	Endpoint *httpapi.Endpoint
	TopP     *float64
}

type settings struct {
	Model       string   `json:"model"`
	Stream      bool     `json:"stream"`
	Store       bool     `json:"store"`
	MaxTokens   int      `json:"max_output_tokens,omitzero"`
	Temperature *float64 `json:"temperature,omitzero"`
	TopP        *float64 `json:"top_p,omitzero"`
	ToolChoice  string   `json:"tool_choice,omitzero"`
	Reasoning   struct {
		Effort  string `json:"effort,omitzero"`
		Summary string `json:"summary,omitzero"`
	} `json:"reasoning,omitzero"`
	Include  [1]string `json:"include,omitzero"`
	CacheKey string    `json:"prompt_cache_key,omitzero"`
}

// Stream implements providers.Provider.
func (p *Provider) Stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	err := p.stream(ctx, req, draft)
	if providers.Rejected.Is(err) && len(draft.Parts()) == 0 && strings.Contains(err.Error(), "could not be verified") {
		req.Conversation.ForgetReasoning() // It was encrypted for another account.
		return p.stream(ctx, req, draft)
	}
	return err
}

func (p *Provider) stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	model := req.Model
	preamble, older, newest := req.Conversation.Encode(format{}, 0, model.Vision != providers.No)
	s := settings{Model: model.ID, Stream: true, Temperature: model.Temperature, TopP: p.TopP, CacheKey: req.SessionID}
	if model.MaxOutput > 0 {
		s.MaxTokens = max(model.MaxOutput, leastCap)
	}
	if req.NoCalls && req.Conversation.HasTools() {
		s.ToolChoice = "none"
	}
	extra, custom := model.Thinking.Fields[req.Effort]
	if model.Thinking.Support != providers.No {
		s.Include[0] = "reasoning.encrypted_content"
		if !custom {
			if s.Reasoning.Effort = httpapi.OpenAIEffort(req.Effort); req.Effort != providers.Off {
				s.Reasoning.Summary = "auto"
			}
		}
	}
	return p.Endpoint.Negotiate(model.ID, draft, func() error {
		return p.Endpoint.Stream(ctx, "/responses", httpapi.Body(s, extra, preamble, older, newest), draft, newDecoder(draft))
	},
		httpapi.Field(`reasoning\.summary`, &s.Reasoning.Summary),
		httpapi.Choice(`reasoning\.effort`, &s.Reasoning.Effort),
		httpapi.Field("include", &s.Include),
		httpapi.Choice("reasoning", &s.Reasoning),
		httpapi.Field("temperature", &s.Temperature),
		httpapi.Field("top_p", &s.TopP),
		httpapi.Choice("max_output_tokens", &s.MaxTokens),
		httpapi.Field("prompt_cache_key", &s.CacheKey),
	)
}
