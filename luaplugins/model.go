package luaplugins

import (
	"cmp"
	"errors"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/providers"
	"maki/session"
)

func modelAPI() topic {
	return topic{"Models", "", []*function{
		def("model.get()", getModel, "The current session's model and effort.").waits(),
		def("model.available()", availableModels, "The models of the providers that are set up, once they have been asked.").waits(),
		def("model.set(choice)", setModel, "Takes `provider/model`, or `{spec, thinking}`, for the next turn. thinking is an effort, a number of tokens, or \"\" to toggle.").needs(pack.SessionSettings),
		def("model.info(spec)", modelInfoOf, "What is known of a model.").waits(),
		def("model.tier(name, provider?)", modelOfTier, "A provider's `weak`, `medium` or `strong` model; by default the current provider's.").waits(),
	}}
}

type thinkingOption struct {
	Name string `lua:"name"`
}

type modelState struct {
	Spec             string           `lua:"spec"`
	ID               string           `lua:"id"`
	Provider         string           `lua:"provider"`
	Thinking         providers.Effort `lua:"thinking"`
	Shown            providers.Effort `lua:"thinking_shown"`
	Options          []thinkingOption `lua:"thinking_options"`
	Fast             bool             `lua:"fast"`
	SupportsThinking bool             `lua:"supports_thinking"`
	SupportsFast     bool             `lua:"supports_fast"`
}

func modelStateOf(o session.Options) modelState {
	m := o.Model
	return modelState{
		Spec: m.Spec(), ID: m.ID, Provider: m.Provider, Thinking: o.Effort, Shown: o.Effort, SupportsThinking: m.Thinking.Support != providers.No,
		Options: mapped(m.Thinking.Efforts(), func(e providers.Effort) thinkingOption { return thinkingOption{string(e)} }),
	}
}

func getModel(c *call) (*modelState, error) {
	st, err := c.session(sessionOption{})
	if err != nil {
		return nil, err
	}
	return new(modelStateOf(st.s.Options())), nil
}

func availableModels(c *call) (specs []string, err error) {
	st, err := c.session(sessionOption{})
	if err != nil {
		return nil, err
	}
	if !c.inProvider { // The listing would wait for itself.
		st.s.Catalog().Discover(c.ctx, st.s.ModelSpec(), false, func() {})
	}
	for _, account := range st.s.Options().Accounts {
		specs = append(specs, mapped(account.Models, providers.Model.Spec)...)
	}
	return specs, nil
}

type modelChoice struct {
	Spec     string     `lua:"spec"`
	Thinking lua.LValue `lua:"thinking"`
	Fast     bool       `lua:"fast"`
}

func setModel(c *call, given lua.LValue) (state *modelState, err error) {
	choice := modelChoice{Spec: lua.LVAsString(given), Thinking: lua.LNil}
	if given.Type() != lua.LTString && (given == lua.LNil || bind.Decode(given, &choice) != nil) {
		return nil, misusef("bad argument #1: choice must be a string, or a table with spec or thinking")
	}
	st, err := c.session(sessionOption{})
	if err != nil {
		return nil, err
	}
	if choice.Fast {
		return nil, errors.New("no model has a fast mode here")
	}
	effort := providers.Off
	toggle := choice.Thinking == lua.LString("")
	if choice.Thinking != lua.LNil && !toggle {
		if effort, err = effortOf(choice.Thinking); err != nil {
			return nil, bind.Under("thinking", err)
		}
	}
	c.wait(func() {
		if choice.Spec != "" || given.Type() == lua.LTString {
			err = st.s.SetModel(choice.Spec, true)
		}
		if toggle && st.s.Options().Effort == providers.Off {
			effort = providers.Adaptive
		}
		if err == nil && choice.Thinking != lua.LNil {
			err = st.s.SetEffort(effort)
		}
		state = new(modelStateOf(st.s.Options()))
	})
	return state, err
}

type pricing struct {
	Input      float64 `lua:"input" min:"0"`
	Output     float64 `lua:"output" min:"0"`
	CacheRead  float64 `lua:"cache_read" min:"0"`
	CacheWrite float64 `lua:"cache_write" min:"0"`
}

type modelInfo struct {
	Spec      string         `lua:"spec"`
	ID        string         `lua:"id"`
	Provider  string         `lua:"provider"`
	Display   string         `lua:"provider_display"`
	Tier      providers.Tier `lua:"tier"`
	Window    int            `lua:"context_window"`
	MaxOutput int            `lua:"max_output_tokens,omitzero"`
	Free      *bool          `lua:"free"`
	Pricing   *pricing       `lua:"pricing"`
}

func modelInfoOf(c *call, spec string) (*modelInfo, error) {
	st, err := c.session(sessionOption{})
	if err != nil {
		return nil, err
	}
	catalog := st.s.Catalog()
	if err := catalog.Check(spec); err != nil && !providers.Credentials.Is(err) {
		return nil, err
	}
	m := catalog.Describe(spec)
	info := &modelInfo{
		Spec: m.Spec(), ID: m.ID, Provider: m.Provider, Tier: m.Rank(),
		Window: m.Window, MaxOutput: m.MaxOutput, Pricing: (*pricing)(m.Price),
	}
	for _, account := range catalog.Accounts(m.Provider) {
		if account.Slug == m.Provider {
			info.Display = account.Name
		}
	}
	if m.Price != nil {
		info.Free = new(*m.Price == providers.Price{})
	}
	return info, nil
}

func modelOfTier(c *call, tier providers.Tier, provider string) (*modelInfo, error) {
	st, err := c.session(sessionOption{})
	if err != nil {
		return nil, err
	}
	if !tier.Valid() {
		return nil, misusef("unknown tier %q; use weak, medium or strong", tier)
	}
	return modelInfoOf(c, st.s.Catalog().OfTier(cmp.Or(provider, st.s.ModelSpec()), tier))
}
