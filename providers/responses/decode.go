package responses

import (
	"cmp"
	"slices"
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

type event struct {
	Type         string    `json:"type"`
	Index        int       `json:"output_index"`
	SummaryIndex int       `json:"summary_index"`
	Delta        string    `json:"delta"`
	Item         *item     `json:"item"`
	Response     jsonx.Raw `json:"response"`
}

type item struct {
	Type      string        `json:"type"`
	ID        string        `json:"id"`
	Content   []contentPart `json:"content"`
	Phase     string        `json:"phase"`
	Summary   []summary     `json:"summary"`
	Encrypted string        `json:"encrypted_content"`
	CallID    string        `json:"call_id"`
	Name      string        `json:"name"`
	Arguments string        `json:"arguments"`
}

type response struct {
	Status     string    `json:"status"`
	Output     []item    `json:"output"`
	Error      jsonx.Raw `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   httpapi.Number `json:"input_tokens"`
		Output  httpapi.Number `json:"output_tokens"`
		Details struct {
			Cached  httpapi.Number `json:"cached_tokens"`
			Written httpapi.Number `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

// decoder follows one streamed reply.
type decoder struct {
	draft    *providers.Draft
	event    event // Reused, to spare an allocation for each delta.
	items    map[slot]*openItem
	finished bool
}

// slot has a kind as well as an index, since some gateways send no index.
type slot struct {
	index int
	kind  providers.Kind
}

type openItem struct {
	part    int
	written bool // Its text came in deltas.
	summary int  // The piece of the summary that was last written.
	args    []byte
}

func newDecoder(draft *providers.Draft) *decoder {
	return &decoder{draft: draft, items: map[slot]*openItem{}}
}

func (d *decoder) Event(data []byte) (bool, error) {
	e := &d.event
	*e = event{}
	if err := jsonx.Unmarshal(data, e); err != nil {
		if string(data) == "[DONE]" { // Added by some gateways.
			d.finished = true
			return true, nil
		}
		if e.Type != "" && jsonx.Valid(data) && !strings.HasPrefix(e.Type, "response.output_") {
			return false, nil // An unknown event, which gives a member another type.
		}
		return false, httpapi.Unreadable(data, err)
	}
	switch e.Type {
	case "response.output_text.delta", "response.refusal.delta":
		d.write(slot{e.Index, providers.TextPart}, 0, e.Delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.write(slot{e.Index, providers.ThoughtPart}, e.SummaryIndex, e.Delta)
	case "response.function_call_arguments.delta":
		open := d.open(slot{e.Index, providers.CallPart})
		open.args = append(open.args, e.Delta...)
	case "response.output_item.added":
		if e.Item != nil && e.Item.Type == "function_call" {
			d.call(e.Index, e.Item)
		}
	case "response.output_item.done":
		if e.Item != nil {
			d.done(e.Index, e.Item)
		}
	case "response.completed", "response.incomplete", "response.failed":
		return true, d.finish(strings.TrimPrefix(e.Type, "response."), e.Response)
	case "error":
		return false, httpapi.Classify(0, data)
	case "": // A bare error, or a reply that was not streamed.
		return true, d.finish("", data)
	}
	return false, nil
}

func (d *decoder) open(at slot) *openItem {
	open := d.items[at]
	if open == nil {
		open = &openItem{part: d.draft.Add(providers.Part{Kind: at.kind})}
		d.items[at] = open
	}
	return open
}

func (d *decoder) write(at slot, summary int, text string) {
	open := d.open(at)
	if open.written && open.summary != summary {
		d.draft.Write(at.kind, "\n\n")
	}
	open.written, open.summary = open.written || text != "", summary
	d.draft.Write(at.kind, text)
}

func (d *decoder) call(index int, it *item) {
	at := slot{index, providers.CallPart}
	if open := d.items[at]; open != nil && it.CallID != "" {
		if p := d.draft.Part(open.part); p.CallID != "" && p.CallID != it.CallID {
			p.Args = string(open.args)
			delete(d.items, at) // Another call, at the same index.
		}
	}
	open := d.open(at)
	p := d.draft.Part(open.part)
	p.CallID, p.Name = cmp.Or(it.CallID, p.CallID), cmp.Or(it.Name, p.Name)
	if it.Arguments != "" {
		open.args = []byte(it.Arguments)
	}
}

// done takes a whole item, whose text may or may not have come before it.
func (d *decoder) done(index int, it *item) {
	at := slot{index, providers.TextPart}
	var opaque jsonx.Raw
	switch it.Type {
	case "function_call":
		d.call(index, it)
		return
	case "reasoning":
		if at.kind = providers.ThoughtPart; it.Encrypted != "" {
			opaque = jsonx.Append(nil, reasoning{it.Type, it.ID, it.Summary, it.Encrypted})
		}
	case "message":
		if it.Phase != "" {
			opaque = jsonx.Append(nil, it.Phase)
		}
	default:
		return
	}
	open := d.open(at)
	if !open.written {
		for i, s := range it.Summary {
			d.write(at, i, s.Text)
		}
		for _, c := range it.Content {
			d.write(at, len(it.Summary), c.Text+c.Refusal)
		}
	}
	if slices.ContainsFunc(it.Content, func(c contentPart) bool { return c.Type == "refusal" }) {
		d.draft.Finish = providers.Refused
	}
	d.draft.Part(open.part).Opaque = opaque
}

func (d *decoder) finish(status string, data jsonx.Raw) error {
	var r response
	_ = jsonx.Unmarshal(data, &r) // Keep what was read before a bad field.
	read, written := r.Usage.Details.Cached.Int(), r.Usage.Details.Written.Int()
	d.draft.Usage = providers.Usage{
		Input: max(0, r.Usage.Input.Int()-read-written), Output: r.Usage.Output.Int(), CacheRead: read, CacheWrite: written,
	}
	switch status = cmp.Or(status, r.Status); {
	case httpapi.Present(r.Error):
		return httpapi.Classify(0, r.Error) // Alone: the rest repeats the prompt, whose words would mislead.
	case status == "":
		return httpapi.Classify(0, data)
	case status == "incomplete" && r.Incomplete.Reason == "content_filter":
		d.draft.Finish = providers.Refused
	case status == "incomplete":
		d.draft.Finish = providers.Truncated
	case status != "completed":
		return httpapi.Aborted("the status " + status)
	}
	if len(d.items) == 0 {
		for i := range r.Output {
			d.done(i, &r.Output[i])
		}
	}
	d.finished = true
	return nil
}

func (d *decoder) End() bool {
	for _, open := range d.items {
		d.draft.Part(open.part).Args = string(open.args)
	}
	return d.finished
}
