package gemini

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"maki/providers"
	"maki/providers/httpapi"
)

type listedModel struct {
	Name        string         `json:"name"`
	DisplayName string         `json:"displayName"`
	Methods     []string       `json:"supportedGenerationMethods"`
	Window      httpapi.Number `json:"inputTokenLimit"`
	MaxOutput   httpapi.Number `json:"outputTokenLimit"`
	Thinking    *bool          `json:"thinking"`
}

// Models implements providers.Provider.
func (p *Provider) Models(ctx context.Context) (models []providers.Model, err error) {
	seen := map[string]bool{"": true}
	for query := ""; ; {
		var page struct {
			Models []listedModel `json:"models"`
			Next   string        `json:"nextPageToken"`
		}
		if err := p.Endpoint.Get(ctx, "/models?pageSize=1000"+query, &page); err != nil {
			return nil, err
		}
		for _, row := range page.Models {
			if slices.Contains(row.Methods, "generateContent") {
				models = append(models, providers.Model{
					ID: strings.TrimPrefix(row.Name, "models/"), Name: row.DisplayName, Window: row.Window.Int(), MaxOutput: row.MaxOutput.Int(),
					Thinking: providers.Thinking{Support: providers.Supports(row.Thinking)},
				})
			}
		}
		if seen[page.Next] {
			return models, nil
		}
		seen[page.Next], query = true, "&pageToken="+url.QueryEscape(page.Next)
	}
}

// Describe returns what a Gemini model's id tells of its thinking and vision.
func Describe(id string) providers.Model {
	version, ok := strings.CutPrefix(id, "gemini-")
	if !ok {
		return providers.Model{}
	}
	t := providers.Thinking{Support: providers.Yes, Required: true}
	switch {
	case httpapi.HasPrefix(version, "1.", "2.0"):
		t = providers.Thinking{Support: providers.No}
	case strings.HasPrefix(version, "2.5-pro"):
		t.Levels = slices.Clone(providers.Levels)
	case strings.HasPrefix(version, "2.5"):
		t.Required, t.Levels = false, slices.Clone(providers.Levels[:len(providers.Levels)-1])
	case strings.HasPrefix(version, "3-pro"):
		t.Levels = []providers.Effort{providers.Low, providers.High}
	case strings.HasPrefix(version, "3-flash"):
		t.Levels = []providers.Effort{providers.Minimal, providers.Low, providers.Medium, providers.High}
	default:
		t.Levels = []providers.Effort{providers.Low, providers.Medium, providers.High}
	}
	return providers.Model{Vision: providers.Yes, Thinking: t}
}
