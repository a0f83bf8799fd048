package anthropic

import (
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

// format writes conversations.
type format struct {
	oneOff bool // Nothing would read the cache, and writing it costs more.
}

func (f format) mark() *cacheControl {
	if f.oneOff {
		return nil
	}
	return &cacheControl{"ephemeral"}
}

type cacheControl struct {
	Type string `json:"type"`
}

type tool struct {
	providers.ToolSpec
	CacheControl *cacheControl `json:"cache_control,omitzero"`
}

type message struct {
	Role    providers.Role `json:"role"`
	Content []block        `json:"content"`
}

type block struct {
	Type         string        `json:"type"`
	Text         string        `json:"text,omitzero"`
	Thinking     *string       `json:"thinking,omitzero"` // Sent even when empty.
	Signature    string        `json:"signature,omitzero"`
	Data         string        `json:"data,omitzero"`
	Source       *imageSource  `json:"source,omitzero"`
	ID           string        `json:"id,omitzero"`
	Name         string        `json:"name,omitzero"`
	Input        jsonx.Raw     `json:"input,omitzero"`
	ToolUseID    string        `json:"tool_use_id,omitzero"`
	Content      []block       `json:"content,omitzero"`
	IsError      bool          `json:"is_error,omitzero"`
	CacheControl *cacheControl `json:"cache_control,omitzero"`
}

type imageSource struct {
	Type string `json:"type"`
	providers.Image
}

// seal is the Opaque of a thought: its signature, or all of a redacted one.
type seal struct {
	Signature string `json:"signature,omitzero"`
	Redacted  string `json:"redacted,omitzero"`
}

func (f format) Preamble(system string, specs []providers.ToolSpec) (out []byte) {
	if len(specs) > 0 {
		tools := make([]tool, len(specs))
		for i, spec := range specs {
			spec.Schema = httpapi.Schema(spec)
			tools[i].ToolSpec = spec
		}
		tools[len(tools)-1].CacheControl = f.mark()
		out = httpapi.Member(out, "tools", tools)
	}
	if strings.TrimSpace(system) != "" {
		out = httpapi.Member(out, "system", []block{{Type: "text", Text: system, CacheControl: f.mark()}})
	}
	return append(out, `"messages":[`...)
}

func (f format) Message(dst []byte, m providers.Message, recent bool) []byte {
	out := message{Role: m.Role}
	if m.Role == providers.Tool {
		out.Role = providers.User
	}
	last := -1 // The last block that may carry a cache mark.
	for _, p := range m.Parts {
		if b, ok := blockOf(p); ok {
			if p.Kind != providers.ThoughtPart {
				last = len(out.Content)
			}
			out.Content = append(out.Content, b)
		}
	}
	if last < 0 {
		return dst
	}
	if out.Content = out.Content[:last+1]; recent {
		out.Content[last].CacheControl = f.mark()
	}
	return httpapi.Item(dst, &out)
}

func blockOf(p providers.Part) (b block, ok bool) {
	switch p.Kind {
	case providers.ThoughtPart:
		var s seal
		_ = jsonx.Unmarshal(p.Opaque, &s) // An unsigned thought is not sent.
		if s.Redacted != "" {
			return block{Type: "redacted_thinking", Data: s.Redacted}, true
		}
		return block{Type: "thinking", Thinking: &p.Text, Signature: s.Signature}, s.Signature != ""
	case providers.ImagePart:
		return imageBlock(p.Image), true
	case providers.CallPart:
		return block{Type: "tool_use", ID: httpapi.PlainID(p.CallID), Name: p.Name, Input: p.Input()}, true
	case providers.ResultPart:
		b = block{Type: "tool_result", ToolUseID: httpapi.PlainID(p.CallID), IsError: p.Failed}
		b.Content = []block{{Type: "text", Text: p.Text}}
		if strings.TrimSpace(p.Text) == "" {
			b.Content[0].Text = "(no output)"
		}
		if p.Image != nil {
			b.Content = append(b.Content, imageBlock(p.Image))
		}
		return b, true
	}
	return block{Type: "text", Text: p.Text}, strings.TrimSpace(p.Text) != ""
}

func imageBlock(image *providers.Image) block {
	return block{Type: "image", Source: &imageSource{"base64", *image}}
}
