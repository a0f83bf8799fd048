package registry

import (
	"maki/providers"
	"maki/providers/anthropic"
	"maki/providers/chat"
	"maki/providers/gemini"
	"maki/providers/httpapi"
	"maki/providers/ollama"
	"maki/providers/responses"
)

// speak returns the entry's wire over an endpoint.
func (e *entry) speak(endpoint *httpapi.Endpoint) providers.Provider {
	switch e.wire {
	case anthropicWire:
		endpoint.KeyHeader = "X-Api-Key"
		if endpoint.Header.Get("Anthropic-Version") == "" {
			endpoint.Header.Set("Anthropic-Version", anthropic.Version)
		}
		return &anthropic.Provider{Endpoint: endpoint}
	case responsesWire:
		return &responses.Provider{Endpoint: endpoint, TopP: e.topP}
	case geminiWire:
		endpoint.KeyHeader = "X-Goog-Api-Key"
		return &gemini.Provider{Endpoint: endpoint, TopP: e.topP}
	case ollamaWire:
		return &ollama.Provider{Endpoint: endpoint, TopP: e.topP}
	}
	return &chat.Provider{Endpoint: endpoint, Dialect: e.dialect, TopP: e.topP}
}

// guess returns what a model's id tells on the entry's wire.
func (e *entry) guess(id string) providers.Model {
	switch e.wire {
	case anthropicWire:
		return anthropic.Describe(id)
	case responsesWire:
		return responses.Describe(id)
	case geminiWire:
		return gemini.Describe(id)
	}
	return e.dialect.Describe(id)
}
