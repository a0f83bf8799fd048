package chat

import (
	"context"
	"net/url"

	"maki/providers"
	"maki/providers/httpapi"
)

// props is what llama.cpp says of itself, or as a router of one of its models.
type props struct {
	Role     string `json:"role"`
	Settings struct {
		Window httpapi.Number `json:"n_ctx"`
	} `json:"default_generation_settings"`
	Modalities struct {
		Vision *bool `json:"vision"`
	} `json:"modalities"`
	Template struct {
		Efforts []providers.Effort `json:"reasoning_effort_levels"`
	} `json:"chat_template_caps"`
}

// Inspect implements providers.Inspector. Only llama.cpp has more to tell.
func (p *Provider) Inspect(ctx context.Context, id string) (providers.Model, error) {
	if !p.Dialect.props {
		return providers.Model{}, nil
	}
	var server props
	if err := p.Endpoint.GetRoot(ctx, "/props", &server); err != nil {
		return providers.Model{}, err
	}
	if server.Role != "router" {
		return server.model(id), nil
	}
	// A question must not load the model, so it fails for one that is not loaded.
	var routed props
	if p.Endpoint.GetRoot(ctx, "/props?autoload=false&model="+url.QueryEscape(id), &routed) == nil && routed.Settings.Window > 0 {
		return routed.model(id), nil
	}
	models, err := p.Models(ctx)
	for _, m := range models {
		if m.ID == id {
			return m, nil
		}
	}
	return providers.Model{}, err
}

func (p props) model(id string) providers.Model {
	m := providers.Model{ID: id, Window: p.Settings.Window.Int(), Vision: providers.Supports(p.Modalities.Vision)}
	if levels := httpapi.Levels(p.Template.Efforts); len(levels) > 0 {
		m.Thinking = providers.Thinking{Support: providers.Yes, Levels: levels}
	}
	return m
}
