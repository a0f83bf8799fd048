package gemini

import (
	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

type chunk struct {
	Candidates []struct {
		Content struct {
			Parts []piece `json:"parts"`
		} `json:"content"`
		FinishReason string `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage jsonx.Raw `json:"usageMetadata"`
	Error jsonx.Raw `json:"error"`
}

// piece is what a reply's parts can hold: less than a part, and quicker to decode.
type piece struct {
	Text      string    `json:"text"`
	Thought   bool      `json:"thought"`
	Call      *call     `json:"functionCall"`
	Signature jsonx.Raw `json:"thoughtSignature"`
}

type usage struct {
	Prompt     httpapi.Number `json:"promptTokenCount"`
	Cached     httpapi.Number `json:"cachedContentTokenCount"`
	Candidates httpapi.Number `json:"candidatesTokenCount"`
	Thoughts   httpapi.Number `json:"thoughtsTokenCount"`
}

// decoder follows one streamed reply.
type decoder struct {
	draft    *providers.Draft
	chunk    chunk          // Reused, to spare an allocation for each delta.
	usage    []byte         // Every chunk has it, so only the last is decoded.
	last     int            // The last part,
	open     providers.Kind // and its kind if it takes more text.
	unsigned *int           // The first call, if it came with no signature.
	called   bool
	finished bool
}

func (d *decoder) Event(data []byte) (bool, error) {
	c := &d.chunk
	*c = chunk{Candidates: c.Candidates[:0], Usage: c.Usage[:0]}
	if err := jsonx.Unmarshal(data, c); err != nil {
		var list []jsonx.Raw // From a server that ignores alt=sse, or an error.
		if string(data) == "[DONE]" {
			return true, nil
		} else if jsonx.Unmarshal(data, &list) != nil {
			return false, httpapi.Unreadable(data, err)
		}
		for _, data := range list {
			if _, err := d.Event(data); err != nil {
				return false, err
			}
		}
		return false, nil
	}
	if httpapi.Present(c.Error) {
		return false, httpapi.Classify(0, data)
	}
	if httpapi.Present(c.Usage) {
		d.usage = append(d.usage[:0], c.Usage...)
	}
	if c.Feedback.BlockReason != "" {
		d.draft.Finish, d.finished = providers.Refused, true
	}
	if len(c.Candidates) == 0 {
		return false, nil
	}
	for i := range c.Candidates[0].Content.Parts {
		d.part(&c.Candidates[0].Content.Parts[i])
	}
	return false, d.finish(c.Candidates[0].FinishReason)
}

func (d *decoder) part(p *piece) {
	var signature jsonx.Raw
	if len(p.Signature) > len(`""`) && p.Signature.Kind() == '"' {
		signature = p.Signature
	}
	if p.Call != nil {
		d.last, d.open = d.draft.Add(providers.Part{Kind: providers.CallPart, CallID: p.Call.ID, Name: p.Call.Name, Opaque: signature}), ""
		if httpapi.Present(p.Call.Args) {
			d.draft.Part(d.last).Args = string(p.Call.Args)
		}
		if !d.called && signature == nil {
			d.unsigned = new(d.last)
		}
		d.called = true
		return
	}
	kind, text := providers.TextPart, p.Text
	if p.Thought {
		kind = providers.ThoughtPart
	}
	switch {
	case text == "" && signature == nil:
		return
	case text == "" && d.unsigned != nil: // The call's signature came late.
		d.draft.Part(*d.unsigned).Opaque, d.unsigned = signature, nil
		return
	case d.open != kind, signature != nil && d.draft.Part(d.last).Opaque != nil:
		d.last, d.open = d.draft.Add(providers.Part{Kind: kind}), kind
	}
	if d.draft.Write(kind, text); signature != nil {
		d.draft.Part(d.last).Opaque = signature
	}
}

func (d *decoder) finish(reason string) error {
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
		return nil
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "MISSING_THOUGHT_SIGNATURE":
		return httpapi.Aborted(reason)
	case "MAX_TOKENS", "CONTINUATION":
		d.draft.Finish = providers.Truncated
	case "SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII":
		d.draft.Finish = providers.Refused
	}
	d.finished = true
	return nil
}

func (d *decoder) End() bool {
	var u usage
	_ = jsonx.Unmarshal(d.usage, &u) // There may be none.
	d.draft.Usage = providers.Usage{
		Input: max(0, u.Prompt.Int()-u.Cached.Int()), Output: u.Candidates.Int() + u.Thoughts.Int(), CacheRead: u.Cached.Int(),
	}
	return d.finished
}
