// Package chat speaks OpenAI's Chat Completions, which most servers imitate.
//
// It may import providers, providers/httpapi, providers/responses and internal.
package chat

import (
	"context"

	"maki/providers"
	"maki/providers/httpapi"
)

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
	} `json:"stream_options,omitzero"`
	MaxTokens           int      `json:"max_tokens,omitzero"`
	MaxCompletionTokens int      `json:"max_completion_tokens,omitzero"`
	Temperature         *float64 `json:"temperature,omitzero"`
	TopP                *float64 `json:"top_p,omitzero"`
	ToolChoice          string   `json:"tool_choice,omitzero"`
	Thinking            typed    `json:"thinking,omitzero"`
	ReasoningEffort     string   `json:"reasoning_effort,omitzero"`
	Reasoning           struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
	CacheControl typed  `json:"cache_control,omitzero"`
	SessionID    string `json:"session_id,omitzero"`
}

type typed struct {
	Type string `json:"type"`
}

// Stream implements providers.Provider.
func (p *Provider) Stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	d, model := p.Dialect, req.Model
	f := format{history: d.history, mute: d.family == deepSeek && model.ID == "deepseek-reasoner"}
	preamble, older, newest := req.Conversation.Encode(f, 0, model.Vision != providers.No)
	tools := req.Conversation.HasTools()

	s := settings{Model: model.ID, Stream: true, MaxTokens: model.MaxOutput, Temperature: model.Temperature, TopP: p.TopP}
	s.StreamOptions.IncludeUsage = !d.noStreamOptions
	if d.completionCap {
		s.MaxTokens, s.MaxCompletionTokens = 0, model.MaxOutput
	}
	if req.NoCalls && tools && !d.noToolChoice {
		s.ToolChoice = "none"
	}
	if d.OpenRouter && !httpapi.OneOff(req) {
		s.CacheControl.Type, s.SessionID = "ephemeral", req.SessionID
	}
	extra, custom := model.Thinking.Fields[req.Effort]
	if !custom {
		d.think(&s, req.Effort, tools)
	}
	return p.Endpoint.Negotiate(model.ID, draft, func() error {
		if req.NoCalls && s.ToolChoice == "" {
			preamble = httpapi.WithoutTools(preamble)
		}
		body := httpapi.Body(s, extra, preamble, older, newest)
		return p.Endpoint.Stream(ctx, "/chat/completions", body, draft, &decoder{draft: draft, dialect: d})
	},
		httpapi.Field("stream_options|include_usage", &s.StreamOptions),
		httpapi.Choice("reasoning_effort", &s.ReasoningEffort),
		httpapi.Choice("reasoning", &s.Reasoning),
		httpapi.Choice("thinking", &s.Thinking),
		httpapi.Field("temperature", &s.Temperature),
		httpapi.Field("top_p", &s.TopP),
		httpapi.Field("tool_choice", &s.ToolChoice),
		httpapi.Choice("max_tokens", &s.MaxTokens),
		httpapi.Choice("max_completion_tokens", &s.MaxCompletionTokens),
		httpapi.Field("cache_control", &s.CacheControl),
		httpapi.Field("session_id", &s.SessionID),
	)
}
