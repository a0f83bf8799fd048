package ollama

import (
	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

type line struct {
	Message    message        `json:"message"`
	Done       bool           `json:"done"`
	DoneReason string         `json:"done_reason"`
	Prompt     httpapi.Number `json:"prompt_eval_count"`
	Cached     httpapi.Number `json:"prompt_eval_cached_count"`
	Output     httpapi.Number `json:"eval_count"`
	Error      jsonx.Raw      `json:"error"`
}

// decoder follows one streamed reply.
type decoder struct {
	draft    *providers.Draft
	line     line // Reused, to spare an allocation for each delta.
	text     httpapi.ThinkSplitter
	calls    []call
	finished bool
}

func (d *decoder) Event(data []byte) (bool, error) {
	l := &d.line
	*l = line{}
	if err := jsonx.Unmarshal(data, l); err != nil {
		return false, httpapi.Unreadable(data, err)
	}
	if httpapi.Present(l.Error) {
		return false, httpapi.Classify(0, data)
	}
	d.draft.Write(providers.ThoughtPart, l.Message.Thinking)
	d.text.Write(d.draft, l.Message.Content)
	if d.calls = append(d.calls, l.Message.Calls...); !l.Done {
		return false, nil
	}
	if l.DoneReason == "length" {
		d.draft.Finish = providers.Truncated
	}
	d.draft.Usage = providers.Usage{Input: max(0, l.Prompt.Int()-l.Cached.Int()), Output: l.Output.Int(), CacheRead: l.Cached.Int()}
	d.finished = true
	return true, nil
}

func (d *decoder) End() bool {
	d.text.End(d.draft)
	for _, c := range d.calls {
		p := providers.Part{Kind: providers.CallPart, CallID: c.ID, Name: c.Function.Name}
		// Null is no arguments, and some imitations send them in a string.
		if jsonx.Unmarshal(c.Function.Arguments, &p.Args) != nil {
			p.Args = string(c.Function.Arguments)
		}
		d.draft.Add(p)
	}
	return d.finished
}
