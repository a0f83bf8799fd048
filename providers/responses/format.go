package responses

import (
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

// format writes conversations.
type format struct{}

type tool struct {
	Type string `json:"type"`
	httpapi.Function
	Strict bool `json:"strict"`
}

type message struct {
	Type    string        `json:"type"`
	Role    string        `json:"role"`
	Content []contentPart `json:"content"`
	Phase   string        `json:"phase,omitzero"`
}

type contentPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitzero"`
	Refusal  string `json:"refusal,omitzero"`
	ImageURL string `json:"image_url,omitzero"`
	Detail   string `json:"detail,omitzero"`
}

// reasoning is an item as it goes back, and so the Opaque of a thought.
type reasoning struct {
	Type      string    `json:"type"`
	ID        string    `json:"id"`
	Summary   []summary `json:"summary"`
	Encrypted string    `json:"encrypted_content"`
}

type summary struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type call struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// result has output of type O: a string, or parts where there is an image.
type result[O string | []contentPart] struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output O      `json:"output"`
}

func (format) Preamble(system string, specs []providers.ToolSpec) (out []byte) {
	if len(specs) > 0 {
		tools := make([]tool, len(specs))
		for i, spec := range specs {
			tools[i] = tool{Type: "function", Function: httpapi.Function{Name: spec.Name, Description: spec.Description, Parameters: httpapi.Schema(spec)}}
		}
		out = httpapi.Member(out, "tools", tools)
	}
	if system != "" {
		out = httpapi.Member(out, "instructions", system)
	}
	return append(out, `"input":[`...)
}

func (format) Message(dst []byte, m providers.Message, _ bool) []byte {
	switch m.Role {
	case providers.Assistant:
		return appendOutput(dst, m.Parts)
	case providers.Tool:
		for _, r := range m.Parts {
			const kind = "function_call_output"
			if id := httpapi.PlainID(r.CallID); r.Image == nil {
				dst = httpapi.Item(dst, result[string]{kind, id, r.Text})
			} else {
				dst = httpapi.Item(dst, result[[]contentPart]{kind, id, input(r)})
			}
		}
		return dst
	}
	if content := input(m.Parts...); content != nil {
		dst = httpapi.Item(dst, message{Type: "message", Role: "user", Content: content})
	}
	return dst
}

func input(parts ...providers.Part) (content []contentPart) {
	for _, p := range parts {
		if p.Text != "" {
			content = append(content, contentPart{Type: "input_text", Text: p.Text})
		}
		if p.Image != nil {
			content = append(content, contentPart{Type: "input_image", ImageURL: httpapi.DataURL(p.Image), Detail: "auto"})
		}
	}
	return content
}

// appendOutput writes a reply's items in order. Messages and calls go without
// their item ids, which would tie them to reasoning that may be gone.
func appendOutput(dst []byte, parts []providers.Part) []byte {
	kept := len(dst) // Reasoning that no item follows is rejected.
	for _, p := range parts {
		switch {
		case p.Kind == providers.ThoughtPart:
			if p.Opaque != nil {
				dst = httpapi.Item(dst, p.Opaque)
			}
			continue
		case p.Kind == providers.CallPart:
			dst = httpapi.Item(dst, call{"function_call", httpapi.PlainID(p.CallID), p.Name, string(p.Input())})
		case strings.TrimSpace(p.Text) == "":
			continue
		default:
			m := message{Type: "message", Role: "assistant", Content: []contentPart{{Type: "output_text", Text: p.Text}}}
			_ = jsonx.Unmarshal(p.Opaque, &m.Phase) // Most have none.
			dst = httpapi.Item(dst, m)
		}
		kept = len(dst)
	}
	return dst[:kept]
}
