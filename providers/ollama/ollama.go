// Package ollama speaks Ollama's own API, which unlike its imitation of Chat
// Completions can set the window and forbid cutting the prompt.
//
// It may import providers, providers/httpapi and internal.
package ollama

import (
	"context"

	"maki/providers"
	"maki/providers/httpapi"
)

// Provider is an Ollama server.
type Provider struct {
	Endpoint *httpapi.Endpoint
	TopP     *float64
}

type settings struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
	// With both false, a prompt that does not fit is an error, and is not cut in silence.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
	Think    any  `json:"think,omitzero"` // A bool or a level.
	Options  struct {
		Window      int      `json:"num_ctx,omitzero"`
		MaxTokens   int      `json:"num_predict,omitzero"`
		Temperature *float64 `json:"temperature,omitzero"`
		TopP        *float64 `json:"top_p,omitzero"`
	} `json:"options,omitzero"`
}

// Stream implements providers.Provider.
func (p *Provider) Stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	model := req.Model
	preamble, older, newest := req.Conversation.Encode(format{}, 0, model.Vision != providers.No)
	if req.NoCalls {
		preamble = httpapi.WithoutTools(preamble)
	}
	s := settings{Model: model.ID, Stream: true}
	o := &s.Options
	o.Window, o.MaxTokens, o.Temperature, o.TopP = model.Window, model.MaxOutput, model.Temperature, p.TopP
	extra, custom := model.Thinking.Fields[req.Effort]
	switch {
	case custom, req.Effort == providers.Adaptive, req.Effort == "":
	case req.Effort == providers.Off, len(model.Thinking.Levels) == 0:
		s.Think = req.Effort != providers.Off
	default:
		s.Think = req.Effort
	}
	return p.Endpoint.Negotiate(model.ID, draft, func() error {
		return p.Endpoint.StreamLines(ctx, "/api/chat", httpapi.Body(s, extra, preamble, older, newest), draft, &decoder{draft: draft})
	}, httpapi.Choice("think|thinking", &s.Think))
}
