package httpapi

import (
	"bytes"
	"slices"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
)

// Body assembles a request from the members of settings, with those of extra
// laid over them, and then the conversation. The Format's preamble must end
// inside the list of messages, and each message must begin with a comma.
func Body(settings any, extra jsonx.Raw, preamble, older, newest []byte) [][]byte {
	head := jsonx.Append(nil, settings)
	if extra.Kind() == '{' {
		head = merge(head, extra)
	}
	if head = head[:len(head)-1]; len(head) > len("{") {
		head = append(head, ',')
	}
	if bytes.HasSuffix(preamble, []byte("[")) {
		if len(older) > 0 {
			older = older[1:]
		} else {
			newest = bytes.TrimPrefix(newest, []byte(","))
		}
	}
	return [][]byte{head, preamble, older, newest, []byte("]}")}
}

// merge joins objects member by member. Of any other two values, over wins.
func merge(under, over jsonx.Raw) jsonx.Raw {
	var members, added map[string]jsonx.Raw
	if under.Kind() != '{' || over.Kind() != '{' || jsonx.Unmarshal(under, &members) != nil || jsonx.Unmarshal(over, &added) != nil {
		return over
	}
	before := len(members)
	for name, value := range added {
		members[name] = merge(members[name], value)
	}
	if before > 0 && len(added) > 0 && len(members) == before+len(added) { // No name is shared, so the order can stay.
		under, over = bytes.TrimSpace(under), bytes.TrimSpace(over)
		return slices.Concat(under[:len(under)-1], []byte(","), over[1:])
	}
	return jsonx.Append(nil, members)
}

// Member appends a member of the request to a preamble.
func Member(preamble []byte, name string, v any) []byte {
	return append(jsonx.Append(append(preamble, `"`+name+`":`...), v), ',')
}

// Item appends an entry to the list of messages.
func Item(dst []byte, v any) []byte { return jsonx.Append(append(dst, ','), v) }

// OneOff reports whether a request looks like one that no other will follow,
// such as a summary: a single message with no tools.
func OneOff(req providers.Request) bool {
	return req.Conversation.Len() == 1 && !req.Conversation.HasTools()
}

// Function is a tool as OpenAI describes it.
type Function struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Parameters  jsonx.Raw `json:"parameters"`
}

const chatMessages = `"messages":[`

// ChatPreamble is the preamble of Chat Completions, which Ollama shares.
func ChatPreamble(system string, specs []providers.ToolSpec) (out []byte) {
	type tool struct {
		Type     string   `json:"type"`
		Function Function `json:"function"`
	}
	if len(specs) > 0 {
		tools := make([]tool, len(specs))
		for i, spec := range specs {
			tools[i] = tool{"function", Function{spec.Name, spec.Description, Schema(spec)}}
		}
		out = Member(out, "tools", tools)
	}
	if out = append(out, chatMessages...); strings.TrimSpace(system) == "" {
		return out
	}
	return jsonx.Append(out, struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}{"system", system})
}

// WithoutTools cuts the tools from a ChatPreamble, which forbids calls where
// there is no other way.
func WithoutTools(preamble []byte) []byte {
	return preamble[bytes.LastIndex(preamble, []byte(chatMessages)):]
}
