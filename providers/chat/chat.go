// Package chat speaks OpenAI's Chat Completions, which most servers imitate.
package chat

import (
	"context"

	"maki/providers"
	"maki/providers/httpapi"
)

// Dialect is how a server departs from the common form.
type Dialect struct {
	// OpenRouter nests the effort, caches only when asked, and routes by session.
	OpenRouter bool
}

// Provider is a Chat Completions server.
type Provider struct {
	Endpoint *httpapi.Endpoint
	Dialect  Dialect
	TopP     *float64
}

type settings struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens       int      `json:"max_tokens,omitzero"`
	TopP            *float64 `json:"top_p,omitzero"`
	ReasoningEffort string   `json:"reasoning_effort,omitzero"`
	Reasoning       struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
	CacheControl struct {
		Type string `json:"type"`
	} `json:"cache_control,omitzero"`
	SessionID string `json:"session_id,omitzero"`
}

// Stream implements providers.Provider.
func (p *Provider) Stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	s := settings{Model: req.Model.ID, Stream: true, MaxTokens: req.Model.MaxOutput, TopP: p.TopP}
	s.StreamOptions.IncludeUsage = true

	extra, custom := req.Model.Thinking.Fields[req.Effort]
	var effort string
	switch {
	case custom, req.Effort == providers.Adaptive:
	case req.Effort == providers.Off:
		effort = "none"
	default:
		effort = string(req.Effort)
	}
	if p.Dialect.OpenRouter {
		s.Reasoning.Effort, s.CacheControl.Type, s.SessionID = effort, "ephemeral", req.SessionID
	} else {
		s.ReasoningEffort = effort
	}

	preamble, older, newest := req.Conversation.Encode(format{}, 0, req.Model.Vision != providers.No)
	body := httpapi.Body(s, extra, preamble, older, newest)
	return p.Endpoint.Stream(ctx, "/chat/completions", body, draft, &decoder{draft: draft})
}
