package registry

import (
	"maki/providers"
	"maki/providers/anthropic"
	"maki/providers/chat"
	"maki/providers/httpapi"
)

// speak returns the entry's wire over an endpoint.
func (e *entry) speak(endpoint *httpapi.Endpoint) providers.Provider {
	switch e.wire {
	case anthropicWire:
		if endpoint.KeyHeader = "X-Api-Key"; endpoint.Header.Get("Anthropic-Version") == "" {
			endpoint.Header.Set("Anthropic-Version", anthropic.Version)
		}
		return &anthropic.Provider{Endpoint: endpoint}
	}
	return &chat.Provider{Endpoint: endpoint, Dialect: e.dialect, TopP: e.topP}
}

// guess returns what a model's id tells on the entry's wire.
func (e *entry) guess(id string) providers.Model {
	switch e.wire {
	case anthropicWire:
		return anthropic.Describe(id)
	}
	return providers.Model{}
}
