package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/text"
	"maki/providers"
	"maki/providers/chat"
	"maki/providers/httpapi"
)

// table is a provider's table in providers.toml.
type table struct {
	DisplayName    string            `toml:"display_name"`
	Protocol       string            `toml:"protocol"`
	BaseURL        string            `toml:"base_url"`
	APIKeyEnv      string            `toml:"api_key_env"`
	APIKey         string            `toml:"api_key"`
	Headers        map[string]string `toml:"headers"`
	DefaultModel   string            `toml:"default_model"`
	TopP           *float64          `toml:"top_p"`
	Plan           string            `toml:"plan"`
	DiscoverModels bool              `toml:"discover_models"`
	Models         []modelRow        `toml:"models"`
	Plugin         string            `toml:"plugin"`

	// Upstream's keys that mean nothing here.
	EnableFreeModels      any `toml:"enable_free_models"`
	SubsidisedBy          any `toml:"subsidised_by"`
	SupportsDeferredTools any `toml:"supports_deferred_tools"`
	Overrides             any `toml:"overrides"`
}

type modelRow struct {
	ID               string                    `toml:"id"`
	ContextWindow    uint32                    `toml:"context_window"`
	MaxOutputTokens  uint32                    `toml:"max_output_tokens"`
	Temperature      *float64                  `toml:"temperature"`
	SupportsThinking *bool                     `toml:"supports_thinking"`
	RequiresThinking bool                      `toml:"requires_thinking"`
	SupportsVision   *bool                     `toml:"supports_vision"`
	ThinkingFields   map[string]map[string]any `toml:"thinking_fields"`
	Input            *float64                  `toml:"pricing_input"`
	Output           float64                   `toml:"pricing_output"`
	CacheRead        float64                   `toml:"pricing_cache_read"`
	CacheWrite       float64                   `toml:"pricing_cache_write"`
	Tier             providers.Tier            `toml:"tier"`

	// Upstream's keys that mean nothing here.
	SupportsToolExamples any `toml:"supports_tool_examples"`
	FastInput            any `toml:"pricing_fast_input"`
	FastOutput           any `toml:"pricing_fast_output"`
}

// readEntries returns the built-in providers and the plugins' as providers.toml changes them, then its own.
func readEntries(f config.File, plugins []*Plugin) ([]*entry, error) {
	var tables map[string]table
	if err := f.DecodeTOML(&tables); err != nil {
		return nil, err
	}
	entries := withPlugins(plugins)
	for _, slug := range slices.Sorted(maps.Keys(tables)) {
		t := tables[slug]
		i := slices.IndexFunc(entries, func(e *entry) bool { return e.slug == slug })
		if i < 0 {
			if !validSlug(slug) {
				return nil, f.Errorf("[%s]: a provider's name takes only letters, digits, - and _", slug)
			}
			if !slices.Contains([]string{"", chatWire, anthropicWire, responsesWire, geminiWire}, t.Protocol) {
				return nil, f.Errorf("[%s]: protocol is %q; use %s", slug, t.Protocol, protocols)
			}
			i = len(entries)
			entries = append(entries, &entry{
				slug: slug, name: slug, wire: t.Protocol, discover: t.DiscoverModels,
				keyVars: []string{cmp.Or(t.APIKeyEnv, varName(slug, "API_KEY"))}, keyOptional: t.APIKeyEnv == "", mayCut: t.Protocol == chatWire,
			})
		}
		if err := entries[i].apply(t); err != nil {
			return nil, f.Errorf("%w", err)
		}
	}
	return entries, nil
}

// apply lays a provider's table over its entry.
func (e *entry) apply(t table) error {
	assigned := strings.TrimSpace(t.Plugin)
	if assigned != "" && e.plugin == nil && (e.wire == "" || slices.Contains(Pluggable, e.slug)) {
		absent := &Plugin{Slug: e.slug, Owner: assigned, Granted: true, Err: errors.New("is not loaded, or has not registered it")}
		*e = *absent.entry()
	}
	base := strings.TrimSpace(t.BaseURL)
	if strings.HasPrefix(base, "https://api.openai.com/") {
		e.dialect = chat.OpenAI
	}
	var plan Plan
	if i := slices.IndexFunc(e.plans, func(p Plan) bool { return p.Key == t.Plan }); i >= 0 {
		plan = e.plans[i]
	}
	e.configured, e.ownBase, e.assigned = true, base != "", assigned
	e.name = cmp.Or(t.DisplayName, e.name)
	e.baseURL = cmp.Or(base, plan.BaseURL, e.baseURL)
	e.defaultModel = cmp.Or(t.DefaultModel, strings.TrimPrefix(plan.DefaultModel, e.slug+"/"), e.defaultModel)
	e.key, e.headers, e.topP = t.APIKey, t.Headers, t.TopP
	for _, row := range t.Models {
		m, err := row.model()
		if err != nil || row.ID == "" {
			return fmt.Errorf("[[%s.models]]: each needs an id, and thinking_fields that JSON can hold", e.slug)
		}
		e.models = append(e.models, m)
	}
	return nil
}

func (row modelRow) model() (m providers.Model, err error) {
	m = providers.Model{
		ID:          row.ID,
		Tier:        row.Tier,
		Temperature: row.Temperature,
		Window:      int(row.ContextWindow),
		MaxOutput:   int(row.MaxOutputTokens),
		Vision:      providers.Supports(row.SupportsVision),
		Thinking:    providers.Thinking{Support: providers.Supports(row.SupportsThinking), Required: row.RequiresThinking},
	}
	if row.Input != nil {
		m.Price = &providers.Price{Input: *row.Input, Output: row.Output, CacheRead: row.CacheRead, CacheWrite: row.CacheWrite}
	}
	if row.ThinkingFields != nil {
		m.Thinking.Fields = map[providers.Effort]jsonx.Raw{}
	}
	for mode, fields := range row.ThinkingFields {
		if m.Thinking.Fields[providers.Effort(mode)], err = jsonx.Marshal(fields); err != nil {
			return m, err
		}
	}
	m.Thinking.Levels = httpapi.Levels(slices.Collect(maps.Keys(m.Thinking.Fields)))
	return m, nil
}

func validSlug(slug string) bool { return text.IsName(slug, 128) }

// varName returns a provider's variable, such as LLAMA_CPP_BASE_URL.
func varName(slug, suffix string) string {
	return strings.ToUpper(strings.ReplaceAll(slug, "-", "_")) + "_" + suffix
}

// expand replaces each ${VAR} in a header's value. A bare $ is only a dollar sign.
func expand(value string, lookup func(name string) string) string {
	return os.Expand(strings.NewReplacer("${", "${", "$", "$$").Replace(value), func(name string) string {
		if name == "$" {
			return name
		}
		return lookup(name)
	})
}
