package httpapi

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
)

// Schema returns a tool's schema with a type and properties, which some servers require.
func Schema(spec providers.ToolSpec) jsonx.Raw {
	const least = `{"type":"object","properties":{}}`
	var has struct {
		Type       jsonx.Raw `json:"type"`
		Properties jsonx.Raw `json:"properties"`
	}
	switch {
	case spec.Schema.Kind() != '{' || jsonx.Unmarshal(spec.Schema, &has) != nil:
		return jsonx.Raw(least)
	case has.Type == nil || has.Properties == nil:
		return merge(jsonx.Raw(least), spec.Schema)
	}
	return spec.Schema
}

// DataURL returns an image as a URL.
func DataURL(image *providers.Image) string {
	return "data:" + image.MediaType + ";base64," + image.Data
}

// ResultImages returns the images of results as the parts of a user message,
// for wires whose results cannot hold them.
func ResultImages(results []providers.Part) (parts []providers.Part) {
	for _, r := range results {
		if r.Image != nil {
			parts = append(parts, providers.Text("The image from call "+r.CallID+":"), providers.Part{Kind: providers.ImagePart, Image: r.Image})
		}
	}
	return parts
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func digest(id string) string {
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:15])
}

// PlainID returns a call id that Anthropic and OpenAI accept, always the same
// for the same id. Other servers make ids that are longer, or hold punctuation.
func PlainID(id string) string {
	if len(id) <= 40 && !strings.ContainsFunc(id, func(r rune) bool { return !alphanumeric(r) && r != '_' && r != '-' }) {
		return id
	}
	return "call_" + digest(id)
}

// ShortID is PlainID for Mistral, which wants nine letters or digits.
func ShortID(id string) string {
	if len(id) == 9 && !strings.ContainsFunc(id, func(r rune) bool { return !alphanumeric(r) }) {
		return id
	}
	return digest(id)[:9]
}

// Levels returns the levels among the efforts that a server lists, ascending.
func Levels(listed []providers.Effort) []providers.Effort {
	return slices.DeleteFunc(slices.Clone(providers.Levels), func(e providers.Effort) bool { return !slices.Contains(listed, e) })
}

// OpenAIEffort is OpenAI's name for an effort, or "" to leave it to the server.
func OpenAIEffort(effort providers.Effort) string {
	switch effort {
	case providers.Adaptive:
		return ""
	case providers.Off:
		return "none"
	}
	return string(effort)
}

// HasPrefix reports whether a model's id begins with any of the prefixes.
func HasPrefix(id string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
}
