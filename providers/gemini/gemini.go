// Package gemini speaks Google's Gemini API.
//
// It may import providers, providers/httpapi and internal.
package gemini

import (
	"context"
	"net/url"
	"strings"

	"maki/providers"
	"maki/providers/httpapi"
)

// Provider is a Gemini server.
type Provider struct {
	Endpoint *httpapi.Endpoint
	TopP     *float64
}

type settings struct {
	Generation struct {
		MaxTokens   int      `json:"maxOutputTokens,omitzero"`
		Temperature *float64 `json:"temperature,omitzero"`
		TopP        *float64 `json:"topP,omitzero"`
		Thinking    thinking `json:"thinkingConfig,omitzero"`
	} `json:"generationConfig,omitzero"`
	ToolConfig struct {
		Calling struct {
			Mode string `json:"mode"`
		} `json:"functionCallingConfig"`
	} `json:"toolConfig,omitzero"`
}

type thinking struct {
	Include bool   `json:"includeThoughts,omitzero"`
	Budget  *int   `json:"thinkingBudget,omitzero"`
	Level   string `json:"thinkingLevel,omitzero"`
}

// Stream implements providers.Provider.
func (p *Provider) Stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	model := req.Model
	preamble, older, newest := req.Conversation.Encode(format{}, 0, model.Vision != providers.No)
	var s settings
	g := &s.Generation
	g.MaxTokens, g.Temperature, g.TopP = model.MaxOutput, model.Temperature, p.TopP
	if req.NoCalls && req.Conversation.HasTools() {
		s.ToolConfig.Calling.Mode = "NONE"
	}
	extra, custom := model.Thinking.Fields[req.Effort]
	if !custom && model.Thinking.Support != providers.No {
		g.Thinking = think(model.ID, req.Effort)
	}
	path := "/models/" + url.PathEscape(strings.TrimPrefix(model.ID, "models/")) + ":streamGenerateContent?alt=sse"
	return p.Endpoint.Negotiate(model.ID, draft, func() error {
		return p.Endpoint.Stream(ctx, path, httpapi.Body(s, extra, preamble, older, newest), draft, &decoder{draft: draft})
	},
		httpapi.Choice("(?i)thinking[_ ]?level", &g.Thinking.Level),
		httpapi.Field("(?i)thinking([_ ]?config| is not)|include_?thoughts", &g.Thinking),
		httpapi.Field("temperature", &g.Temperature),
		httpapi.Field("top_p|topP", &g.TopP),
	)
}

var budgets = map[providers.Effort]int{
	providers.Minimal: 512, providers.Low: 2048, providers.Medium: 8192,
	providers.High: 16384, providers.XHigh: 24576, providers.Max: 32768,
}

// think asks for an effort: as a budget up to Gemini 2.5, and as a level since.
func think(id string, effort providers.Effort) thinking {
	budget, level := budgets[effort]
	switch {
	case effort == providers.Off:
		return thinking{Budget: new(0)}
	case !level:
		return thinking{Include: true}
	case strings.Contains(id, "gemini-2"):
		if !strings.Contains(id, "-pro") {
			budget = min(budget, budgets[providers.XHigh])
		}
		return thinking{Include: true, Budget: &budget}
	case budget > budgets[providers.High]:
		effort = providers.High
	}
	return thinking{Include: true, Level: strings.ToUpper(string(effort))}
}
