package ollama

import (
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

// format writes conversations.
type format struct{}

type message struct {
	Role     providers.Role `json:"role"`
	Content  string         `json:"content"`
	Thinking string         `json:"thinking,omitzero"`
	Images   []string       `json:"images,omitzero"`
	Calls    []call         `json:"tool_calls,omitzero"`
	ToolName string         `json:"tool_name,omitzero"`
	CallID   string         `json:"tool_call_id,omitzero"`
}

type call struct {
	ID       string   `json:"id,omitzero"`
	Function function `json:"function"`
}

type function struct {
	Index     int       `json:"index"`
	Name      string    `json:"name"`
	Arguments jsonx.Raw `json:"arguments"`
}

func (format) Preamble(system string, specs []providers.ToolSpec) []byte {
	return httpapi.ChatPreamble(system, specs)
}

func (format) Message(dst []byte, m providers.Message, _ bool) []byte {
	if m.Role == providers.Tool {
		for _, r := range m.Parts {
			dst = httpapi.Item(dst, message{Role: m.Role, Content: r.Text, ToolName: r.Name, CallID: r.CallID})
		}
		// Many templates show only the user's images.
		m = providers.Message{Role: providers.User, Parts: httpapi.ResultImages(m.Parts)}
	}
	separator := ""
	if m.Role == providers.User {
		separator = "\n\n"
	}
	out := message{Role: m.Role, Content: providers.Join(m.Parts, providers.TextPart, separator), Thinking: providers.Join(m.Parts, providers.ThoughtPart, "")}
	for _, p := range m.Parts {
		if p.Kind == providers.CallPart {
			out.Calls = append(out.Calls, call{p.CallID, function{len(out.Calls), p.Name, p.Input()}})
		} else if p.Image != nil {
			out.Images = append(out.Images, p.Image.Data)
		}
	}
	if strings.TrimSpace(out.Content) == "" && out.Calls == nil && out.Images == nil {
		return dst
	}
	return httpapi.Item(dst, &out)
}
