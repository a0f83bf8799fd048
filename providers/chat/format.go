package chat

import (
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
)

// format writes conversations.
type format struct{}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string    `json:"name"`
		Description string    `json:"description"`
		Parameters  jsonx.Raw `json:"parameters"`
	} `json:"function"`
}

// message has content of type C: a string, or parts where there are images.
type message[C string | []contentPart] struct {
	Role             string      `json:"role"`
	Content          C           `json:"content"`
	ToolCallID       string      `json:"tool_call_id,omitzero"`
	ToolCalls        []toolCall  `json:"tool_calls,omitempty"`
	ReasoningContent string      `json:"reasoning_content,omitzero"`
	Reasoning        string      `json:"reasoning,omitzero"`
	ReasoningDetails []reasoning `json:"reasoning_details,omitempty"`
}

type contentPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitzero"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent jsonx.Raw `json:"extra_content,omitzero"`
}

// echo is the Opaque of a thought: how its server wants it back.
type echo struct {
	Field   string      `json:"field,omitzero"`
	Details []reasoning `json:"details,omitempty"`
}

func (format) Preamble(system string, specs []providers.ToolSpec) (out []byte) {
	if len(specs) > 0 {
		tools := make([]tool, len(specs))
		for i, spec := range specs {
			t := &tools[i]
			t.Type, t.Function.Name, t.Function.Description, t.Function.Parameters = "function", spec.Name, spec.Description, spec.Schema
		}
		out = append(jsonx.Append([]byte(`"tools":`), tools), ',')
	}
	return jsonx.Append(append(out, `"messages":[`...), message[string]{Role: "system", Content: system})
}

func (format) Message(dst []byte, m providers.Message, _ bool) []byte {
	switch m.Role {
	case providers.Assistant:
		return appendAssistant(dst, m.Parts)
	case providers.Tool:
		return appendResults(dst, m.Parts)
	}
	return appendUser(dst, m.Parts)
}

func add[C string | []contentPart](dst []byte, m message[C]) []byte {
	return jsonx.Append(append(dst, ','), &m)
}

func appendUser(dst []byte, parts []providers.Part) []byte {
	content, images := make([]contentPart, len(parts)), false
	for i, p := range parts {
		if p.Image == nil {
			content[i] = contentPart{Type: "text", Text: p.Text}
			continue
		}
		content[i].Type, content[i].ImageURL.URL = "image_url", "data:"+p.Image.MediaType+";base64,"+p.Image.Data
		images = true
	}
	if images {
		return add(dst, message[[]contentPart]{Role: "user", Content: content})
	}
	return add(dst, message[string]{Role: "user", Content: providers.Join(parts, providers.TextPart, "\n\n")})
}

// appendResults follows the results with their images, which a tool message cannot hold.
func appendResults(dst []byte, results []providers.Part) []byte {
	var images []providers.Part
	for _, r := range results {
		dst = add(dst, message[string]{Role: "tool", ToolCallID: r.CallID, Content: r.Text})
		if r.Image != nil {
			images = append(images, providers.Text("The image from call "+r.CallID+":"), providers.Part{Image: r.Image})
		}
	}
	if len(images) > 0 {
		dst = appendUser(dst, images)
	}
	return dst
}

func appendAssistant(dst []byte, parts []providers.Part) []byte {
	m := message[string]{Role: "assistant", Content: providers.Join(parts, providers.TextPart, "")}
	for _, p := range parts {
		switch {
		case p.Kind == providers.CallPart:
			call := toolCall{ID: p.CallID, Type: "function", ExtraContent: p.Opaque}
			call.Function.Name, call.Function.Arguments = p.Name, string(p.Input())
			m.ToolCalls = append(m.ToolCalls, call)
		case p.Kind == providers.ThoughtPart && p.Opaque != nil:
			var e echo
			_ = jsonx.Unmarshal(p.Opaque, &e) // Without it, the thought is not sent.
			switch thought := providers.Join(parts, providers.ThoughtPart, ""); {
			case len(e.Details) > 0:
				m.ReasoningDetails = e.Details
			case e.Field == "reasoning":
				m.Reasoning = thought
			case e.Field == "reasoning_content":
				m.ReasoningContent = thought
			}
		}
	}
	if strings.TrimSpace(m.Content) == "" && len(m.ToolCalls) == 0 {
		return dst
	}
	return add(dst, m)
}
