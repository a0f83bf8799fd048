package anthropic

import (
	"cmp"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

type event struct {
	Type  string `json:"type"`
	Index int    `json:"index"`
	Delta struct {
		Text        string `json:"text"`
		Thinking    string `json:"thinking"`
		Signature   string `json:"signature"`
		PartialJSON string `json:"partial_json"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
	ContentBlock *startedBlock `json:"content_block"`
	Usage        *usage        `json:"usage"`
	Message      *struct {
		Usage *usage `json:"usage"`
	} `json:"message"`

	// Of a whole message, from a server that does not stream.
	Content    []startedBlock `json:"content"`
	StopReason string         `json:"stop_reason"`
}

type startedBlock struct {
	Type      string    `json:"type"`
	Text      string    `json:"text"`
	Thinking  string    `json:"thinking"`
	Signature string    `json:"signature"`
	Data      string    `json:"data"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Input     jsonx.Raw `json:"input"`
}

type usage struct {
	Input      httpapi.Number `json:"input_tokens"`
	Output     httpapi.Number `json:"output_tokens"`
	CacheRead  httpapi.Number `json:"cache_read_input_tokens"`
	CacheWrite httpapi.Number `json:"cache_creation_input_tokens"`
}

// decoder follows one streamed reply.
type decoder struct {
	draft    *providers.Draft
	event    event // Reused, to spare an allocation for each delta.
	blocks   map[int]*openBlock
	finished bool
}

// openBlock is a call or a thought, with what arrives for it beside its text.
type openBlock struct {
	part int
	seal seal
	args []byte
}

func (d *decoder) Event(data []byte) (bool, error) {
	e := &d.event
	*e = event{}
	if err := jsonx.Unmarshal(data, e); err != nil {
		if string(data) == "[DONE]" { // Added by some gateways.
			return true, nil
		}
		return false, httpapi.Unreadable(data, err)
	}
	switch e.Type {
	case "content_block_delta":
		d.draft.Write(providers.TextPart, e.Delta.Text)
		d.draft.Write(providers.ThoughtPart, e.Delta.Thinking)
		if b := d.blocks[e.Index]; b != nil {
			b.args, b.seal.Signature = append(b.args, e.Delta.PartialJSON...), b.seal.Signature+e.Delta.Signature
		}
	case "content_block_start":
		if e.ContentBlock != nil {
			d.start(e.Index, e.ContentBlock)
		}
	case "message_start":
		if e.Message != nil {
			d.usage(e.Message.Usage)
		}
	case "message_delta":
		d.usage(e.Usage)
		d.stop(e.Delta.StopReason)
	case "message":
		for i := range e.Content {
			d.start(i, &e.Content[i])
		}
		d.usage(e.Usage)
		d.stop(e.StopReason)
		fallthrough
	case "message_stop":
		d.finished = true
		return true, nil
	case "error", "":
		return false, httpapi.Classify(0, data)
	}
	return false, nil
}

func (d *decoder) start(index int, b *startedBlock) {
	switch b.Type {
	case "text":
		d.draft.Add(providers.Part{Kind: providers.TextPart})
		d.draft.Write(providers.TextPart, b.Text)
	case "thinking", "redacted_thinking":
		d.blocks[index] = &openBlock{part: d.draft.Add(providers.Part{Kind: providers.ThoughtPart}), seal: seal{b.Signature, b.Data}}
		d.draft.Write(providers.ThoughtPart, b.Thinking)
	case "tool_use":
		d.blocks[index] = &openBlock{part: d.draft.Add(providers.Part{Kind: providers.CallPart, CallID: b.ID, Name: b.Name, Args: string(b.Input)})}
	}
}

func (d *decoder) stop(reason string) {
	switch reason {
	case "":
		return
	case "max_tokens", "model_context_window_exceeded":
		d.draft.Finish = providers.Truncated
	case "refusal":
		d.draft.Finish = providers.Refused
	}
	d.finished = true
}

// usage takes the counts that are present. They are cumulative.
func (d *decoder) usage(u *usage) {
	if u == nil {
		return
	}
	sum := &d.draft.Usage
	sum.Input, sum.Output = cmp.Or(u.Input.Int(), sum.Input), cmp.Or(u.Output.Int(), sum.Output)
	sum.CacheRead, sum.CacheWrite = cmp.Or(u.CacheRead.Int(), sum.CacheRead), cmp.Or(u.CacheWrite.Int(), sum.CacheWrite)
}

func (d *decoder) End() bool {
	for _, b := range d.blocks {
		switch p := d.draft.Part(b.part); {
		case p.Kind == providers.CallPart:
			p.Args = cmp.Or(string(b.args), p.Args)
		case b.seal != seal{}:
			p.Opaque = jsonx.Append(nil, b.seal)
		}
	}
	return d.finished
}
