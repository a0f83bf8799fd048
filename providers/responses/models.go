package responses

import (
	"context"
	"slices"
	"strings"

	"maki/providers"
	"maki/providers/httpapi"
)

// otherUses mark the ids of models that hold no conversation. The listing does not say.
var otherUses = []string{"embedding", "whisper", "tts", "dall-e", "moderation", "transcribe", "realtime", "gpt-image", "gpt-audio", "sora-"}

// Models implements providers.Provider.
func (p *Provider) Models(ctx context.Context) (models []providers.Model, err error) {
	var listing struct {
		Data []struct {
			ID     string         `json:"id"`
			Window httpapi.Number `json:"max_model_len"` // vLLM
		} `json:"data"`
	}
	if err := p.Endpoint.Get(ctx, "/models", &listing); err != nil {
		return nil, err
	}
	for _, row := range listing.Data {
		if row.ID != "" && !slices.ContainsFunc(otherUses, func(use string) bool { return strings.Contains(row.ID, use) }) {
			models = append(models, providers.Model{ID: row.ID, Window: row.Window.Int()})
		}
	}
	return models, nil
}

// Describe returns what the id of an OpenAI model tells of its thinking and vision.
func Describe(id string) providers.Model {
	is := func(prefixes ...string) bool { return httpapi.HasPrefix(id, prefixes...) }
	thinks := func(required bool, least, most providers.Effort) providers.Model {
		levels := slices.Clone(providers.Levels[slices.Index(providers.Levels, least) : slices.Index(providers.Levels, most)+1])
		return providers.Model{Vision: providers.Yes, Thinking: providers.Thinking{Support: providers.Yes, Required: required, Levels: levels}}
	}
	codex := strings.Contains(id, "-codex")
	switch {
	case is("gpt-4o", "gpt-4.1"), is("gpt-5") && strings.Contains(id, "-chat"):
		return providers.Model{Vision: providers.Yes, Thinking: providers.Thinking{Support: providers.No}}
	case is("gpt-3", "gpt-4"):
		return providers.Model{Thinking: providers.Thinking{Support: providers.No}}
	case is("gpt-6"):
		return thinks(true, providers.Low, providers.Max)
	case is("gpt-5.6"):
		return thinks(codex, providers.Low, providers.Max)
	case is("gpt-5.1", "gpt-5-codex"):
		return thinks(codex, providers.Low, providers.High)
	case is("gpt-5."):
		return thinks(codex, providers.Low, providers.XHigh)
	case is("gpt-5"):
		return thinks(true, providers.Minimal, providers.High)
	case is("o1", "o3", "o4"):
		m := thinks(true, providers.Low, providers.High)
		m.Vision = providers.Supports(new(!is("o1-mini", "o3-mini")))
		return m
	}
	return providers.Model{}
}
