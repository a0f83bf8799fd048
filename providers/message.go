// Package providers is what Maki knows of models, whatever their wire format:
// typed messages, one streaming interface, failures and retries. Subpackages
// speak the wires and find the user's providers.
//
// It may import internal.
package providers

import (
	"strings"

	"maki/internal/jsonx"
)

// Role says who a message is from.
type Role string

// A Tool message answers every call of the Assistant message before it, in order.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. Session logs store it as it is.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`
}

// Kind tells the parts of a message apart.
type Kind string

// The kinds of Part.
const (
	TextPart    Kind = "text"
	ThoughtPart Kind = "thought"
	ImagePart   Kind = "image"
	CallPart    Kind = "call"
	ResultPart  Kind = "result"
)

// Part is a piece of a message. Its Kind says which fields are set.
type Part struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text,omitzero"` // Of text, a thought or a result.

	Image *Image `json:"image,omitzero"` // Of an image, or beside a result's text.

	CallID string `json:"call_id,omitzero"` // Of a call or a result.
	Name   string `json:"name,omitzero"`    // The tool called.
	Args   string `json:"args,omitzero"`    // As the model wrote them: perhaps not JSON.
	Failed bool   `json:"failed,omitzero"`  // Of a result.

	// Opaque is what the wire must send back with this part, such as a
	// signature. Only the wire that made it reads it.
	Opaque jsonx.Raw `json:"opaque,omitzero"`

	Origin Origin `json:"-"` // No wire sends it.
}

// Origin says who wrote a part of a user's message, if the user did not.
type Origin uint8

// The origins.
const (
	FromMaki Origin = iota + 1
	FromReport
)

// From returns the part with an origin.
func (p Part) From(origin Origin) Part {
	p.Origin = origin
	return p
}

// Text returns a text part.
func Text(text string) Part { return Part{Kind: TextPart, Text: text} }

// Input returns a call's arguments as an object that is safe to send back.
// Servers reject a history that holds broken ones.
func (p Part) Input() jsonx.Raw {
	if args := jsonx.Raw(p.Args); args.Kind() == '{' && jsonx.Valid(args) {
		return args
	}
	return jsonx.Raw("{}")
}

// Join returns the text of the parts of one kind.
func Join(parts []Part, kind Kind, separator string) string {
	var texts []string
	for _, p := range parts {
		if p.Kind == kind {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, separator)
}

// ToolSpec describes a tool to a model.
type ToolSpec struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Schema      jsonx.Raw `json:"input_schema"`
}
