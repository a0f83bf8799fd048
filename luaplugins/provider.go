package luaplugins

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/netguard"
	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/providers"
	"maki/providers/httpapi"
	"maki/providers/registry"
)

func providerAPI() topic {
	return topic{"Providers", "A hook fails with `nil, err`. Its ctx has slug, base_url, headers, and `get_json(path or URL)`, which sends the key only to the provider's own origin. " +
		"Every thinking dialect is treated as `standard`: the effort's name, in one field. `plan` in providers.toml picks one of a provider's plans.", []*function{
		def("provider.register(spec)", registerProvider, "Adds a provider, as the plugin loads. It needs net_hosts, and `env` for api_key_env. max_output_tokens = false sends no cap.").needs(pack.Net).throws(),
		def("provider.is_selected(slug)", func(c *call, slug string) bool { return c.rt.holds(c.o, slug) }, "Whether the user has given the caller that name."),
		def("provider.http_error(response)", newHTTPError, "An error for a hook to return. One of 429 or 5xx is retried."),
		def("provider.auth.get(slug)", getAuth, "What the caller has stored for one of its providers, or nil.").waits(),
		def("provider.auth.set(slug, values)", setAuth, "Stores a table that only the user can read.").waits(),
		def("provider.auth.clear(slug)", clearAuth, "Removes it.").waits(),
	}}
}

type providerSpec struct {
	Slug         string          `lua:"slug,required"`
	Name         string          `lua:"display_name,required"`
	Codec        string          `lua:"codec"`
	Base         string          `lua:"base"`
	BaseURL      string          `lua:"base_url"`
	KeyVar       string          `lua:"api_key_env"`
	DefaultModel string          `lua:"default_model"`
	Arbitrary    *bool           `lua:"accepts_arbitrary_models"`
	MaxOutput    lua.LValue      `lua:"max_output_tokens"`
	Window       int             `lua:"context_window" min:"1"`
	SystemPrefix string          `lua:"system_prefix"`
	OpenAI       openAIOptions   `lua:"openai"`
	Models       []modelRow      `lua:"models"`
	LoginURL     string          `lua:"login_url"`
	Plans        []registry.Plan `lua:"plans"`
	Family       config.Ignored  `lua:"family"`
	Docs         config.Ignored  `lua:"docs"`
	Aperture     config.Ignored  `lua:"aperture"`
	Schedule     config.Ignored  `lua:"pricing_schedule"`

	ListModels *lua.LFunction `lua:"list_models"`
	BuildBody  *lua.LFunction `lua:"build_body"`
	Auth       *lua.LFunction `lua:"auth"`
	MapError   *lua.LFunction `lua:"map_error"`
	FetchUsage *lua.LFunction `lua:"fetch_usage"`
	Login      *lua.LFunction `lua:"login"`
	Logout     *lua.LFunction `lua:"logout"`

	o    *owner
	wire string
}

type openAIOptions struct {
	CapField  string               `lua:"max_tokens_field"`
	Usage     *bool                `lua:"include_stream_usage"`
	Headers   map[string]string    `lua:"headers"`
	ExtraBody map[string]jsonx.Raw `lua:"extra_body"`
	SessionID struct {
		Header string `lua:"header"`
		Field  string `lua:"body_field"`
	} `lua:"session_id"`
	Overrides map[string]string `lua:"thinking_overrides"`
	Thinking  *struct {
		Dialect     string `lua:"dialect"`
		Field       string `lua:"field"`
		OnlyIfKnown bool   `lua:"requires_support"`
	} `lua:"thinking"`
}

// modelFacts is what a row of the spec and a row of a listing have in common.
type modelFacts struct {
	Tier      providers.Tier `lua:"tier"`
	Window    int            `lua:"context_window"`
	MaxOutput int            `lua:"max_output_tokens"`
	Thinks    *bool          `lua:"supports_thinking"`
	Sees      *bool          `lua:"supports_vision"`
	Pricing   *pricing       `lua:"pricing"`
}

func (f modelFacts) model(id string) providers.Model {
	return providers.Model{
		ID: id, Tier: f.Tier, Window: max(0, f.Window), MaxOutput: max(0, f.MaxOutput), Vision: providers.Supports(f.Sees),
		Thinking: providers.Thinking{Support: providers.Supports(f.Thinks)}, Price: (*providers.Price)(f.Pricing),
	}
}

type modelRow struct {
	modelFacts
	Prefixes  []string                       `lua:"prefixes,required"`
	MustThink bool                           `lua:"requires_thinking"`
	Default   bool                           `lua:"default"`
	Fields    map[providers.Effort]jsonx.Raw `lua:"thinking_fields"`
}

func (r modelRow) model() providers.Model {
	id := ""
	if len(r.Prefixes) > 0 {
		id = r.Prefixes[0]
	}
	m := r.modelFacts.model(id)
	m.Thinking.Required, m.Thinking.Fields = r.MustThink, r.Fields
	m.Thinking.Levels = httpapi.Levels(slices.Collect(maps.Keys(r.Fields)))
	return m
}

// row returns what the spec states of a model, by the longest prefix.
func (p *providerSpec) row(id string) (m providers.Model, taken bool) {
	longest := -1
	for _, r := range p.Models {
		for _, prefix := range r.Prefixes {
			if strings.HasPrefix(id, prefix) && len(prefix) > longest {
				m, longest = r.model(), len(prefix)
			}
		}
	}
	taken = longest >= 0 || valueOr(p.Arbitrary, true) || p.ListModels != nil
	longest = -1
	for prefix, thinks := range p.OpenAI.Overrides {
		if strings.HasPrefix(id, prefix) && len(prefix) > longest {
			longest = len(prefix)
			m.Thinking.Support = providers.Supports(new(thinks != "no"))
			m.Thinking.Required = thinks == "required"
		}
	}
	return m, taken
}

// checkBase applies to an address that the plugin chooses.
func (p *providerSpec) checkBase(base string) error {
	u, err := url.Parse(base)
	switch {
	case err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "https" && (u.Scheme != "http" || !netguard.PlainlyLocal(u)):
		return errors.New("base_url must begin with https://, or be on this machine")
	case !p.o.Reaches(u.Hostname(), port(u)):
		return fmt.Errorf("the host of base_url, %s, is not among net_hosts", u.Host)
	}
	return nil
}

func registerProvider(c *call, given *lua.LTable) error {
	p := &providerSpec{o: c.o}
	known := bind.Keys(reflect.TypeFor[providerSpec]())
	for key := range bind.Pairs(given) {
		if !slices.Contains(known, key.String()) {
			return bind.Unknown(key.String(), known)
		}
	}
	if err := (bind.Decoder{Special: strict.Special}).Decode(given, p); err != nil {
		return err
	}
	plugin := p.plugin()
	if err := cmp.Or(plugin.Check(), p.check(c)); err != nil {
		return err
	}
	p.wire = plugin.Wire()
	return c.register(true, func(r *registered) { r.providers = append(r.providers, plugin) })
}

func (p *providerSpec) check(c *call) error {
	o, rt := c.o, c.rt
	rt.mu.Lock()
	holder := rt.holderLocked(p.Slug)
	registered := slices.ContainsFunc(rt.owners, func(other *owner) bool {
		return (other.kind != builtIn || other == o) && hasSlug(other.providers, p.Slug)
	})
	rt.mu.Unlock()
	switch granted := rt.holds(o, p.Slug); {
	case !o.loading():
		return errors.New("it may be called only as the plugin loads")
	case len(o.Hosts) == 0:
		return errors.New("a provider needs net_hosts in plugin.toml")
	case !text.IsName(p.Slug, 128) || strings.ContainsAny(p.Slug[:1], "-_"):
		return fmt.Errorf("the slug %.80q must be letters, digits, - and _, and begin with a letter or digit", p.Slug)
	case rt.reserved()[p.Slug].Taken:
		return fmt.Errorf("%s is built in, or is in providers.toml", p.Slug)
	case registered, holder != "" && !granted:
		return fmt.Errorf("the provider %s is taken", p.Slug)
	case !granted && slices.Contains(registry.Pluggable, p.Slug):
		return fmt.Errorf("to serve %s, plugin.toml must list it in providers", p.Slug)
	case p.KeyVar != "" && !o.Grants.Has(pack.Env):
		return o.may(pack.Env)
	}
	for _, plan := range append(p.Plans, registry.Plan{BaseURL: p.BaseURL}) {
		if err := p.checkBase(plan.BaseURL); err != nil && plan.BaseURL != "" {
			return err
		}
	}
	return nil
}

// noBase stands where the auth hook or the user is to give the address.
const noBase = "https://unset.invalid"

func (p *providerSpec) plugin() *registry.Plugin {
	plugin := &registry.Plugin{
		Slug:         p.Slug,
		Owner:        p.o.String(),
		Granted:      p.o.rt.holds(p.o, p.Slug),
		Name:         text.Line(p.Name, 80),
		Codec:        p.Codec,
		Base:         p.Base,
		BaseURL:      p.BaseURL,
		LoginURL:     text.Line(p.LoginURL, 500),
		Plans:        p.Plans,
		KeyVar:       p.KeyVar,
		DefaultModel: strings.TrimPrefix(p.DefaultModel, p.Slug+"/"),
		NoUsage:      !valueOr(p.OpenAI.Usage, true),
		NoCap:        p.MaxOutput == lua.LFalse,
		Lists:        p.ListModels != nil || len(p.Models) == 0,
		Models:       mapped(p.Models, modelRow.model),
		Row:          p.row,
		Serve:        p.serve,
		Login:        p.dialogue(p.Login),
		Logout:       p.dialogue(p.Logout),
		Defaults: providers.Model{
			Window:       p.Window,
			MaxOutput:    cmp.Or(max(0, int(lua.LVAsNumber(p.MaxOutput))), 16<<10),
			SystemPrefix: p.SystemPrefix,
		},
	}
	for _, row := range p.Models {
		if row.Default {
			plugin.DefaultModel = cmp.Or(plugin.DefaultModel, row.model().ID)
		}
	}
	if p.BaseURL == "" && p.Base == "" && p.Auth != nil {
		plugin.BaseURL = noBase
	}
	return plugin
}
