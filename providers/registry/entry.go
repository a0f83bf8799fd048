package registry

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/providers"
	"maki/providers/chat"
	"maki/providers/modelsdev"
)

// The wires. All but the last are values of protocol in providers.toml.
const (
	chatWire      = "openai"
	responsesWire = "openai-responses"
	anthropicWire = "anthropic"
	geminiWire    = "google"
	ollamaWire    = "ollama"
)

const protocols = `"openai", "openai-responses", "anthropic" or "google"`

// entry is a provider as data.
type entry struct {
	slug, name   string
	wire         string
	dialect      chat.Dialect
	baseURL      string
	hostVar      string   // Names the server without its /v1.
	keyVars      []string // The first that is set counts.
	keyOptional  bool
	key          string // From providers.toml.
	headers      map[string]string
	topP         *float64
	discover     bool
	local        bool // It may be running here, though the user has said nothing of it.
	mayCut       bool // Its server may drop part of a long prompt without saying so.
	defaultModel string
	plans        []Plan
	models       []providers.Model // The user's own rows.
	configured   bool              // The user has a table for it,
	ownBase      bool              // which has a base_url,
	assigned     string            // or names the plugin that is to serve it.
	plugin       *Plugin
}

// builtins are in the order in which one is picked for a user who names none.
func builtins() []*entry {
	cloud := func(slug, name, wire string, dialect chat.Dialect, baseURL, defaultModel string, keyVars ...string) *entry {
		return &entry{
			slug: slug, name: name, wire: wire, dialect: dialect, baseURL: baseURL, defaultModel: defaultModel, keyVars: keyVars,
			discover: !slices.Contains(Pluggable, slug),
		}
	}
	own := func(e entry) *entry {
		e.keyVars, e.keyOptional, e.discover = []string{varName(e.slug, "API_KEY")}, true, true
		return &e
	}
	var plain chat.Dialect
	zai := cloud("zai", "Z.AI", chatWire, chat.ZAI, "https://api.z.ai/api/paas/v4", "glm-5.3", "ZHIPU_API_KEY")
	zai.plans = []Plan{{Key: "coding", BaseURL: "https://api.z.ai/api/coding/paas/v4"}}
	return []*entry{
		cloud("anthropic", "Anthropic", anthropicWire, plain, "https://api.anthropic.com", "claude-sonnet-5-5", "ANTHROPIC_API_KEY"),
		cloud("openai", "OpenAI", responsesWire, plain, "https://api.openai.com/v1", "gpt-5.5", "OPENAI_API_KEY"),
		cloud("google", "Google", geminiWire, plain, "https://generativelanguage.googleapis.com/v1beta", "gemini-pro-latest", "GEMINI_API_KEY"),
		cloud("openrouter", "OpenRouter", chatWire, chat.OpenRouter, "https://openrouter.ai/api/v1", "openrouter/auto", "OPENROUTER_API_KEY"),
		zai,
		cloud("deepseek", "DeepSeek", chatWire, chat.DeepSeek, "https://api.deepseek.com", "", "DEEPSEEK_API_KEY"),
		cloud("mistral", "Mistral", chatWire, chat.Mistral, "https://api.mistral.ai/v1", "mistral-medium-latest", "MISTRAL_API_KEY"),
		cloud("xai", "xAI", chatWire, chat.XAI, "https://api.x.ai/v1", "grok-4.6", "XAI_API_KEY"),
		cloud("runinfra", "RunInfra", chatWire, plain, "https://api.runinfra.ai/v1", "deepseek-v4-1-flash", "RUNINFRA_GATEWAY_KEY", "RUNINFRA_API_KEY"),
		cloud("fireworks-ai", "Fireworks AI", chatWire, chat.Fireworks, "https://api.fireworks.ai/inference/v1", "accounts/fireworks/models/glm-5p3-flash", "FIREWORKS_API_KEY"),
		own(entry{slug: "vllm", name: "vLLM", wire: chatWire, baseURL: "http://localhost:8000/v1"}),
		own(entry{slug: "ollama", name: "Ollama", wire: ollamaWire, baseURL: "http://localhost:11434", hostVar: "OLLAMA_HOST", local: true, mayCut: true}),
		own(entry{slug: "llama-cpp", name: "llama.cpp", wire: chatWire, dialect: chat.LlamaCpp, baseURL: "http://localhost:8080/v1", hostVar: "LLAMA_CPP_HOST", local: true, mayCut: true}),
	}
}

// otherSecretVars hold secrets that are no provider's key.
var otherSecretVars = []string{"ANTHROPIC_AUTH_TOKEN", "MAKI_SSH_PASSWORD", config.ServeKeyVariable}

// wireOf goes by the package that the catalog names for a provider.
func wireOf(npm string) string {
	switch npm {
	case "@ai-sdk/anthropic":
		return anthropicWire
	case "@ai-sdk/openai":
		return responsesWire
	case "@ai-sdk/google":
		return geminiWire
	}
	return chatWire
}

// generic makes an entry of a provider that only the catalog knows.
func generic(slug string, p modelsdev.Provider, env config.Env) *entry {
	e := &entry{slug: slug, name: cmp.Or(p.Name, slug), wire: wireOf(p.NPM), baseURL: expand(p.API, env.Get)}
	e.keyVars = slices.DeleteFunc(slices.Clone(p.Env), func(name string) bool { return strings.Contains(p.API, "${"+name+"}") })
	if len(e.keyVars) == 0 {
		e.keyVars = []string{varName(slug, "API_KEY")}
	}
	return e
}

// address returns the base URL, and whether the environment gave it.
func (e *entry) address(env config.Env) (base string, fromEnv bool) {
	base = env.Get(varName(e.slug, "BASE_URL"))
	if host := strings.TrimRight(env.Get(e.hostVar), "/"); base == "" && host != "" {
		if !strings.Contains(host, "://") {
			if _, _, err := net.SplitHostPort(host); err != nil && !strings.Contains(host, "/") {
				usual, _ := url.Parse(e.baseURL)
				host = net.JoinHostPort(strings.Trim(host, "[]"), cmp.Or(usual.Port(), "80"))
			}
			host = "http://" + host
		}
		base = strings.TrimSuffix(host, "/v1") + "/v1"
	}
	fromEnv = base != ""
	base = strings.TrimRight(cmp.Or(base, e.baseURL), "/")
	if e.wire == anthropicWire || e.wire == ollamaWire {
		base = strings.TrimSuffix(base, "/v1") // These wires' paths start above it.
	}
	return base, fromEnv
}

func validURL(base string) bool {
	u, err := url.Parse(base)
	return err == nil && u.Host != "" && u.RawQuery == "" && (u.Scheme == "http" || u.Scheme == "https")
}
