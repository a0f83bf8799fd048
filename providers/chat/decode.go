package chat

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

type chunk struct {
	Choices []choice  `json:"choices"`
	Usage   jsonx.Raw `json:"usage"`
	Error   jsonx.Raw `json:"error"`
}

type choice struct {
	Delta        delta     `json:"delta"`
	Message      *delta    `json:"message"`
	FinishReason string    `json:"finish_reason"`
	Error        jsonx.Raw `json:"error"`
}

type delta struct {
	Content          content     `json:"content"`
	Refusal          string      `json:"refusal"`
	ReasoningContent string      `json:"reasoning_content"`
	Reasoning        string      `json:"reasoning"`
	ReasoningDetails []reasoning `json:"reasoning_details"`
	ToolCalls        []callDelta `json:"tool_calls"`
}

// content is a string, or from Mistral a list of text and thinking.
type content struct {
	text  string
	parts []contentPart
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (c *content) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '[' {
		return json.UnmarshalDecode(in, &c.parts)
	}
	return json.UnmarshalDecode(in, &c.text)
}

type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments jsonx.Raw `json:"arguments"` // A string, or from some servers the object itself.
	} `json:"function"`
	ExtraContent jsonx.Raw `json:"extra_content"`
}

// reasoning is an entry of OpenRouter's reasoning_details, or a fragment of one.
type reasoning struct {
	Type      string `json:"type"`
	Index     int    `json:"index"`
	ID        string `json:"id,omitzero"`
	Format    string `json:"format,omitzero"`
	Text      string `json:"text,omitzero"`
	Summary   string `json:"summary,omitzero"`
	Data      string `json:"data,omitzero"`
	Signature string `json:"signature,omitzero"`
}

type usage struct {
	Prompt     httpapi.Number  `json:"prompt_tokens"`
	Completion httpapi.Number  `json:"completion_tokens"`
	CacheHits  httpapi.Number  `json:"prompt_cache_hit_tokens"`
	Cost       *httpapi.Number `json:"cost"`
	Details    struct {
		Cached  httpapi.Number `json:"cached_tokens"`
		Written httpapi.Number `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning httpapi.Number `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

// decoder follows one streamed reply.
type decoder struct {
	draft    *providers.Draft
	dialect  Dialect
	text     httpapi.ThinkSplitter
	chunk    chunk // Reused, to spare an allocation for each delta.
	calls    []*call
	field    string // The name that the reasoning came under.
	details  []*detail
	finished bool
}

type call struct {
	index int
	part  providers.Part
	args  []byte
}

// detail is a reasoning entry whose text is still arriving.
type detail struct {
	reasoning
	text, summary []byte
}

func (d *decoder) Event(data []byte) (bool, error) {
	if bytes.HasPrefix(data, []byte("[DONE]")) {
		d.finished = true
		return true, nil
	}
	c := &d.chunk
	*c = chunk{Choices: c.Choices[:0]}
	if err := jsonx.Unmarshal(data, c); err != nil {
		return false, httpapi.Unreadable(data, err)
	}
	if httpapi.Present(c.Error) || c.Choices == nil && bytes.Contains(data, []byte(`"object":"error"`)) {
		return false, httpapi.Classify(0, data)
	}
	if httpapi.Present(c.Usage) {
		d.usage(c.Usage)
	}
	if len(c.Choices) == 0 {
		return false, nil
	}
	first := &c.Choices[0]
	if httpapi.Present(first.Error) {
		return false, httpapi.Classify(0, first.Error)
	}
	if first.Message != nil && first.Delta.Content.text == "" && first.Delta.ToolCalls == nil {
		first.Delta = *first.Message
	}
	d.delta(&first.Delta)
	return false, d.finish(first.FinishReason)
}

func (d *decoder) delta(delta *delta) {
	if delta.ReasoningContent != "" {
		d.field = "reasoning_content"
	} else if delta.Reasoning != "" {
		d.field = "reasoning"
	}
	d.draft.Write(providers.ThoughtPart, cmp.Or(delta.ReasoningContent, delta.Reasoning))
	for _, r := range delta.ReasoningDetails {
		d.detail(r)
		if d.field == "" {
			d.draft.Write(providers.ThoughtPart, r.Text+r.Summary)
		}
	}
	d.text.Write(d.draft, delta.Content.text)
	for _, part := range delta.Content.parts {
		for _, thought := range part.Thinking {
			d.field = inContent
			d.draft.Write(providers.ThoughtPart, thought.Text)
		}
		d.text.Write(d.draft, part.Text)
	}
	d.draft.Write(providers.TextPart, delta.Refusal)
	for _, piece := range delta.ToolCalls {
		c := d.callOf(piece)
		c.part.CallID, c.part.Name = cmp.Or(c.part.CallID, piece.ID), cmp.Or(c.part.Name, piece.Function.Name)
		var fragment string
		if jsonx.Unmarshal(piece.Function.Arguments, &fragment) != nil {
			fragment = string(piece.Function.Arguments)
		}
		c.args = append(c.args, fragment...)
		if httpapi.Present(piece.ExtraContent) {
			c.part.Opaque = piece.ExtraContent
		}
	}
}

// callOf finds the call that a piece continues, or opens one. Servers leave
// out the index, or give every call the same one, so a new id with a name opens a call.
func (d *decoder) callOf(piece callDelta) *call {
	for _, c := range slices.Backward(d.calls) {
		if piece.Index != nil && *piece.Index != c.index {
			continue
		}
		if piece.ID == "" || c.part.CallID == "" || piece.ID == c.part.CallID || piece.Function.Name == "" && piece.Index != nil && !d.hasCall(piece.ID) {
			opens := bytes.HasPrefix(bytes.TrimPrefix(piece.Function.Arguments, []byte(`"`)), []byte("{"))
			if piece.Function.Name != "" && piece.ID == "" && c.part.Name != "" && opens && bytes.HasSuffix(c.args, []byte("}")) && jsonx.Valid(c.args) {
				break // A second whole call, from a server that sends no ids.
			}
			return c
		}
	}
	c := &call{index: len(d.calls), part: providers.Part{Kind: providers.CallPart}}
	if piece.Index != nil {
		c.index = *piece.Index
	}
	d.calls = append(d.calls, c)
	return c
}

func (d *decoder) hasCall(id string) bool {
	return slices.ContainsFunc(d.calls, func(c *call) bool { return c.part.CallID == id })
}

func (d *decoder) detail(r reasoning) {
	i := slices.IndexFunc(d.details, func(known *detail) bool {
		return known.Type == r.Type && known.Index == r.Index && r.Data == "" // Encrypted entries come whole.
	})
	if i < 0 {
		i, d.details = len(d.details), append(d.details, &detail{reasoning: r})
	}
	known := d.details[i]
	known.text, known.summary = append(known.text, r.Text...), append(known.summary, r.Summary...)
	known.ID, known.Format, known.Signature = cmp.Or(r.ID, known.ID), cmp.Or(r.Format, known.Format), cmp.Or(r.Signature, known.Signature)
}

func (d *decoder) finish(reason string) error {
	switch reason {
	case "":
		return nil
	case "error", "network_error", "abort", "insufficient_system_resource":
		return httpapi.Aborted(reason)
	case "length", "model_length", "model_context_window_exceeded":
		d.draft.Finish = providers.Truncated
	case "content_filter", "sensitive":
		d.draft.Finish = providers.Refused
	}
	d.finished = true
	return nil
}

func (d *decoder) usage(data jsonx.Raw) {
	var u usage
	_ = jsonx.Unmarshal(data, &u) // Keep what was read before a bad field.
	read, written := max(u.Details.Cached, u.CacheHits).Int(), u.Details.Written.Int()
	d.draft.Usage = providers.Usage{
		Input: max(0, u.Prompt.Int()-read-written), Output: u.Completion.Int(), CacheRead: read, CacheWrite: written,
	}
	if d.dialect.reasoningUncounted {
		d.draft.Usage.Output += u.CompletionDetails.Reasoning.Int()
	}
	if u.Cost != nil {
		d.draft.Usage.Cost, d.draft.Usage.Priced = max(0, float64(*u.Cost)), true
	}
}

func (d *decoder) End() bool {
	d.text.End(d.draft)
	e := echo{Field: d.field}
	for _, known := range d.details {
		known.Text, known.Summary = string(known.text), string(known.summary)
		e.Details = append(e.Details, known.reasoning)
	}
	if e.Field != "" || e.Details != nil {
		thought := slices.IndexFunc(d.draft.Parts(), func(p providers.Part) bool { return p.Kind == providers.ThoughtPart })
		if thought < 0 {
			thought = d.draft.Add(providers.Part{Kind: providers.ThoughtPart})
		}
		d.draft.Part(thought).Opaque = jsonx.Append(nil, e)
	}
	for _, c := range d.calls {
		c.part.Args = string(c.args)
		d.draft.Add(c.part)
	}
	return d.finished
}
