package anthropic

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

type capability struct {
	Supported *bool `json:"supported"`
}

func (c capability) yes() bool { return c.Supported != nil && *c.Supported }

type listedModel struct {
	ID           string         `json:"id"`
	Name         string         `json:"display_name"`
	Window       httpapi.Number `json:"max_input_tokens"`
	MaxTokens    httpapi.Number `json:"max_tokens"`
	Capabilities struct {
		Images   capability           `json:"image_input"`
		Effort   map[string]jsonx.Raw `json:"effort"` // Levels, beside a "supported" flag.
		Thinking struct {
			Types map[string]capability `json:"types"`
		} `json:"thinking"`
	} `json:"capabilities"`
}

// Models implements providers.Provider.
func (p *Provider) Models(ctx context.Context) (models []providers.Model, err error) {
	for query := "?limit=1000"; ; {
		var page struct {
			Data    []listedModel `json:"data"`
			HasMore bool          `json:"has_more"`
			LastID  string        `json:"last_id"`
		}
		if err := p.Endpoint.Get(ctx, "/v1/models"+query, &page); err != nil {
			return nil, err
		}
		for _, row := range page.Data {
			models = append(models, row.model())
		}
		next := "?limit=1000&after_id=" + url.QueryEscape(page.LastID)
		if !page.HasMore || next == query {
			return models, nil
		}
		query = next
	}
}

func (row listedModel) model() providers.Model {
	can := row.Capabilities
	m := providers.Model{
		ID: row.ID, Name: row.Name, Window: row.Window.Int(), MaxOutput: row.MaxTokens.Int(),
		Vision: providers.Supports(can.Images.Supported),
	}
	if types := can.Thinking.Types; len(types) > 0 {
		m.Thinking.Adaptive = types["adaptive"].yes()
		m.Thinking.Support = providers.Supports(new(m.Thinking.Adaptive || types["enabled"].yes()))
		for _, level := range providers.Levels {
			var c capability
			if m.Thinking.Adaptive && jsonx.Unmarshal(can.Effort[string(level)], &c) == nil && c.yes() {
				m.Thinking.Levels = append(m.Thinking.Levels, level)
			}
		}
	}
	return m
}

// Describe returns what a Claude model's id tells, for when the listing cannot be had.
func Describe(id string) providers.Model {
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(id, "claude-"+name) })
	}
	if !is("") || is("2", "3") {
		return providers.Model{}
	}
	m := providers.Model{Window: 200_000, MaxOutput: 32_000, Vision: providers.Yes}
	m.Thinking = providers.Thinking{Support: providers.Yes, Required: is("opus-5-5", "fable")}
	switch {
	case is("opus-4-6", "sonnet-4-6"):
		m.Thinking.Adaptive, m.Thinking.Levels = true, []providers.Effort{providers.Low, providers.Medium, providers.High, providers.Max}
	case is("opus-4-7", "opus-4-8", "opus-4-9"), !is("opus-4", "sonnet-4", "haiku-4"):
		m.Thinking.Adaptive, m.Thinking.Levels = true, providers.Levels[1:]
	}
	priced := func(input float64) *providers.Price {
		return &providers.Price{Input: input, Output: 5 * input, CacheRead: input / 10, CacheWrite: 1.25 * input}
	}
	switch {
	case is("opus-4-5", "opus-4-6", "opus-4-7"):
		m.Price = priced(5)
	case is("sonnet-4"):
		m.Price = priced(3)
	case is("haiku-4-5"):
		m.Price = priced(1)
	}
	return m
}
