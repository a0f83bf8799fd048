package ollama

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

// listing is the answer of /api/tags, or with windows that of /api/ps.
type listing struct {
	Models []struct {
		Name   string         `json:"name"`
		Window httpapi.Number `json:"context_length"`
	} `json:"models"`
}

// Models implements providers.Provider.
func (p *Provider) Models(ctx context.Context) (models []providers.Model, err error) {
	var tags listing
	if err := p.Endpoint.Get(ctx, "/api/tags", &tags); err != nil {
		return nil, err
	}
	for _, row := range tags.Models {
		if row.Name != "" {
			models = append(models, providers.Model{ID: row.Name})
		}
	}
	return models, nil
}

// shown is the answer of /api/show.
type shown struct {
	Info         map[string]jsonx.Raw `json:"model_info"`
	Parameters   string               `json:"parameters"`
	Capabilities []string             `json:"capabilities"`
	Thinking     struct {
		Values []jsonx.Raw `json:"values"` // Booleans or levels.
	} `json:"thinking"`
}

// Inspect implements providers.Inspector. Window is that of the loaded model,
// else the Modelfile's, else 0.
func (p *Provider) Inspect(ctx context.Context, id string) (providers.Model, error) {
	var show shown
	question := struct {
		Model string `json:"model"`
	}{id}
	if err := p.Endpoint.Post(ctx, "/api/show", question, &show); err != nil {
		return providers.Model{}, err
	}
	m := providers.Model{ID: id, Window: show.window(), MaxWindow: show.trainedLength(), Vision: show.can("vision"), Thinking: show.thinking()}
	var loaded listing
	_ = p.Endpoint.Get(ctx, "/api/ps", &loaded) // A hosted server has no such list.
	for _, row := range loaded.Models {
		if strings.EqualFold(row.Name, id) || strings.EqualFold(row.Name, id+":latest") {
			m.Window = cmp.Or(row.Window.Int(), m.Window)
		}
	}
	return m, ctx.Err()
}

func (s shown) window() int {
	for line := range strings.Lines(s.Parameters) {
		if words := strings.Fields(line); len(words) == 2 && words[0] == "num_ctx" {
			n, _ := strconv.Atoi(words[1]) // Zero is unknown.
			return max(0, n)
		}
	}
	return 0
}

func (s shown) trainedLength() int {
	var architecture string
	var length httpapi.Number
	// Where either is missing, the length is unknown.
	_ = jsonx.Unmarshal(s.Info["general.architecture"], &architecture)
	_ = jsonx.Unmarshal(s.Info[architecture+".context_length"], &length)
	return length.Int()
}

func (s shown) can(capability string) providers.Support {
	if s.Capabilities == nil { // An old release.
		return 0
	}
	return providers.Supports(new(slices.Contains(s.Capabilities, capability)))
}

func (s shown) thinking() providers.Thinking {
	t := providers.Thinking{Support: s.can("thinking")}
	var values []providers.Effort
	for _, v := range s.Thinking.Values {
		values = append(values, providers.Effort(strings.Trim(string(v), `"`)))
	}
	if len(values) > 0 && t.Support != providers.No {
		t.Levels, t.Required = httpapi.Levels(values), !slices.Contains(values, "false")
	}
	return t
}
