package modelsdev

import (
	"cmp"
	"io"
	"maps"
	"os"
	"slices"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

// Model is a model, and where it is served if that is not as its provider's others are.
type Model struct {
	providers.Model
	NPM, API string
}

type row struct {
	Name       string `json:"name"`
	ToolCall   *bool  `json:"tool_call"`
	Reasoning  *bool  `json:"reasoning"`
	Modalities struct {
		Input []string `json:"input"`
	} `json:"modalities"`
	Limit struct {
		Context uint32 `json:"context"`
		Input   uint32 `json:"input"`
		Output  uint32 `json:"output"`
	} `json:"limit"`
	Cost *struct {
		Input      float64  `json:"input"`
		Output     float64  `json:"output"`
		CacheRead  *float64 `json:"cache_read"`
		CacheWrite *float64 `json:"cache_write"`
	} `json:"cost"`
	Options []struct {
		Values []providers.Effort `json:"values"`
	} `json:"reasoning_options"`
	Provider struct {
		NPM string `json:"npm"`
		API string `json:"api"`
	} `json:"provider"`
}

// Models returns a provider's models that can call tools, by id. X may be nil.
func (x *Index) Models(provider string) []Model {
	if x == nil || x.Providers[provider].Size == 0 {
		return nil
	}
	models, ok := x.models.Load(provider)
	if !ok {
		models, _ = x.models.LoadOrStore(provider, x.read(x.Providers[provider]))
	}
	return models.([]Model)
}

func (x *Index) read(p Provider) (models []Model) {
	f, err := os.Open(x.path)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !x.describes(info) { // Another process has replaced it.
		return nil
	}
	var entry struct {
		Models map[string]jsonx.Raw `json:"models"`
	}
	data := make([]byte, p.Size)
	if _, err := io.ReadFull(io.NewSectionReader(f, p.Offset, p.Size), data); err != nil || jsonx.Unmarshal(data, &entry) != nil {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(entry.Models)) {
		var r row
		if jsonx.Unmarshal(entry.Models[id], &r) == nil && providers.Supports(r.ToolCall) != providers.No {
			models = append(models, Model{r.model(id), r.Provider.NPM, r.Provider.API})
		}
	}
	return models
}

func (r row) model(id string) providers.Model {
	m := providers.Model{ID: id, Name: r.Name, Window: int(cmp.Or(r.Limit.Input, r.Limit.Context)), MaxOutput: int(r.Limit.Output)}
	if r.Modalities.Input != nil {
		m.Vision = providers.Supports(new(slices.Contains(r.Modalities.Input, "image")))
	}
	m.Thinking.Support = providers.Supports(r.Reasoning)
	for _, option := range r.Options {
		m.Thinking.Levels = append(m.Thinking.Levels, httpapi.Levels(option.Values)...)
	}
	if c := r.Cost; c != nil { // Without a price of their own, cached tokens cost what others do.
		m.Price = &providers.Price{Input: c.Input, Output: c.Output, CacheRead: *cmp.Or(c.CacheRead, &c.Input), CacheWrite: *cmp.Or(c.CacheWrite, &c.Input)}
	}
	return m
}
