package chat

import (
	"cmp"
	"context"
	"slices"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

// listedModel has the fields that any of the servers gives.
type listedModel struct {
	ID            string         `json:"id"`
	Name          string         `json:"name"`
	MaxModelLen   httpapi.Number `json:"max_model_len"`      // vLLM
	ContextLength httpapi.Number `json:"context_length"`     // OpenRouter
	MaxContext    httpapi.Number `json:"max_context_length"` // Mistral
	Capabilities  struct {       // Mistral
		Chat      *bool `json:"completion_chat"`
		Vision    *bool `json:"vision"`
		Reasoning *bool `json:"reasoning"`
	} `json:"capabilities"`
	Meta struct {
		Window httpapi.Number `json:"n_ctx"` // llama.cpp
	} `json:"meta"`
	Architecture struct {
		Inputs []string `json:"input_modalities"`
	} `json:"architecture"`
	Reasoning *struct {
		Efforts   []providers.Effort `json:"supported_efforts"`
		Mandatory bool               `json:"mandatory"`
	} `json:"reasoning"`
	Pricing struct { // In dollars for one token; negative if unknown.
		Prompt     *httpapi.Number `json:"prompt"`
		Completion httpapi.Number  `json:"completion"`
		CacheRead  httpapi.Number  `json:"input_cache_read"`
		CacheWrite httpapi.Number  `json:"input_cache_write"`
	} `json:"pricing"`
}

// Models implements providers.Provider.
func (p *Provider) Models(ctx context.Context) ([]providers.Model, error) {
	var listing struct {
		Data []jsonx.Raw `json:"data"`
	}
	if err := p.Endpoint.Get(ctx, "/models", &listing); err != nil {
		return nil, err
	}
	var models []providers.Model
	for _, data := range listing.Data {
		var row listedModel
		_ = jsonx.Unmarshal(data, &row) // Keep what was read before a bad field.
		if row.ID != "" && providers.Supports(row.Capabilities.Chat) != providers.No {
			models = append(models, row.model())
		}
	}
	return models, nil
}

func (row listedModel) model() providers.Model {
	m := providers.Model{ID: row.ID, Name: row.Name, Window: cmp.Or(row.MaxModelLen, row.ContextLength, row.MaxContext, row.Meta.Window).Int()}
	m.Vision, m.Thinking.Support = providers.Supports(row.Capabilities.Vision), providers.Supports(row.Capabilities.Reasoning)
	if inputs := row.Architecture.Inputs; inputs != nil {
		m.Vision = providers.Supports(new(slices.Contains(inputs, "image")))
	}
	if r := row.Reasoning; r != nil {
		m.Thinking = providers.Thinking{Support: providers.Yes, Required: r.Mandatory}
		m.Thinking.Levels = httpapi.Levels(r.Efforts)
	}
	if p := row.Pricing; p.Prompt != nil && *p.Prompt >= 0 && p.Completion >= 0 {
		perMillion := func(n httpapi.Number) float64 { return max(0, float64(n)*1e6) }
		m.Price = &providers.Price{
			Input: perMillion(*p.Prompt), Output: perMillion(p.Completion),
			CacheRead: perMillion(p.CacheRead), CacheWrite: perMillion(p.CacheWrite),
		}
	}
	return m
}
