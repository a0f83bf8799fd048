package chat

import (
	"bytes"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

// format writes conversations.
type format struct {
	history
	mute bool // The model refuses to be sent its reasoning.
}

// message has content of type C: a string, or parts where there are images or thinking.
type message[C string | []contentPart] struct {
	Role             string      `json:"role"`
	Content          C           `json:"content"`
	ToolCalls        []toolCall  `json:"tool_calls,omitempty"`
	ReasoningContent *string     `json:"reasoning_content,omitzero"`
	Reasoning        string      `json:"reasoning,omitzero"`
	ReasoningDetails []reasoning `json:"reasoning_details,omitempty"`
}

// result has its role last, so that resultEnd tells it from other messages.
type result struct {
	CallID  string `json:"tool_call_id"`
	Content string `json:"content"`
	Role    string `json:"role"`
}

const resultEnd = `"role":"tool"}`

type contentPart struct {
	Type     string        `json:"type"`
	Text     string        `json:"text,omitzero"`
	Thinking []contentPart `json:"thinking,omitzero"`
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

// inContent is the Field of reasoning that came as a part of the content.
const inContent = "content"

func (format) Preamble(system string, specs []providers.ToolSpec) []byte {
	return httpapi.ChatPreamble(system, specs)
}

func (f format) Message(dst []byte, m providers.Message, _ bool) []byte {
	switch m.Role {
	case providers.Assistant:
		return f.appendAssistant(dst, m.Parts)
	case providers.Tool:
		for _, r := range m.Parts {
			dst = httpapi.Item(dst, result{Role: "tool", CallID: f.callID(r.CallID), Content: r.Text})
		}
		if m.Parts = httpapi.ResultImages(m.Parts); m.Parts == nil {
			return dst
		}
	}
	return f.appendUser(dst, m.Parts)
}

func (f format) callID(id string) string {
	switch {
	case f.nineCharIDs:
		return httpapi.ShortID(id)
	case f.plainIDs:
		return httpapi.PlainID(id)
	}
	return id // Some models read meaning into their own ids.
}

func (f format) appendUser(dst []byte, parts []providers.Part) []byte {
	if f.answerResults && bytes.HasSuffix(dst, []byte(resultEnd)) {
		dst = httpapi.Item(dst, message[string]{Role: "assistant", Content: "Noted."})
	}
	content, images := make([]contentPart, 0, len(parts)), false
	for _, p := range parts {
		if p.Image != nil {
			part := contentPart{Type: "image_url"}
			part.ImageURL.URL = httpapi.DataURL(p.Image)
			content, images = append(content, part), true
		} else if p.Text != "" {
			content = append(content, contentPart{Type: "text", Text: p.Text})
		}
	}
	if images {
		return httpapi.Item(dst, message[[]contentPart]{Role: "user", Content: content})
	}
	return httpapi.Item(dst, message[string]{Role: "user", Content: providers.Join(parts, providers.TextPart, "\n\n")})
}

func (f format) appendAssistant(dst []byte, parts []providers.Part) []byte {
	m := message[string]{Role: "assistant", Content: providers.Join(parts, providers.TextPart, "")}
	var e echo
	for _, p := range parts {
		switch {
		case p.Kind == providers.CallPart:
			call := toolCall{ID: f.callID(p.CallID), Type: "function", ExtraContent: p.Opaque}
			call.Function.Name, call.Function.Arguments = p.Name, string(p.Input())
			m.ToolCalls = append(m.ToolCalls, call)
		case p.Kind == providers.ThoughtPart && p.Opaque != nil:
			_ = jsonx.Unmarshal(p.Opaque, &e) // Without it, the thought is not sent.
		}
	}
	if strings.TrimSpace(m.Content) == "" && len(m.ToolCalls) == 0 {
		return dst
	}
	switch thought := providers.Join(parts, providers.ThoughtPart, ""); {
	case f.mute:
	case len(e.Details) > 0:
		m.ReasoningDetails = e.Details
	case e.Field == "reasoning":
		m.Reasoning = thought
	case e.Field == "reasoning_content", f.alwaysReasoning:
		m.ReasoningContent = &thought
	case e.Field == inContent && thought != "":
		content := []contentPart{{Type: "thinking", Thinking: []contentPart{{Type: "text", Text: thought}}}}
		if m.Content != "" {
			content = append(content, contentPart{Type: "text", Text: m.Content})
		}
		return httpapi.Item(dst, message[[]contentPart]{Role: m.Role, Content: content, ToolCalls: m.ToolCalls})
	}
	return httpapi.Item(dst, &m)
}
