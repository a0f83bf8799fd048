package chat

import (
	"fmt"
	"strings"
	"testing"

	"maki/providers"
)

func decode(chunks ...string) (*providers.Draft, bool, error) {
	d := &decoder{draft: providers.NewDraft(func(providers.Kind, string) {})}
	for _, chunk := range chunks {
		if _, err := d.Event([]byte(chunk)); err != nil {
			return d.draft, false, err
		}
	}
	return d.draft, d.End(), nil
}

func deltas(bodies ...string) (chunks []string) {
	for _, body := range bodies {
		chunks = append(chunks, `{"choices":[{"delta":{`+body+`}}]}`)
	}
	return append(chunks, "[DONE]")
}

// Each stream is decoded, and then written back as the next request would have it.
func TestQuirks(t *testing.T) {
	call := func(members string) string { return `"tool_calls":[{` + members + `}]` }
	const twoCalls = `"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"x\":1}"}},{"id":"b","type":"function","function":{"name":"g","arguments":"{}"}}]`
	for name, c := range map[string]struct {
		chunks []string
		want   string
	}{
		"no index": {deltas(call(`"id":"a","function":{"name":"f","arguments":"{\"x\""}`), call(`"function":{"name":"","arguments":":1}"}`),
			call(`"id":"b","function":{"name":"g"}`)), twoCalls},
		"one index": {deltas(call(`"index":0,"id":"a","function":{"name":"f","arguments":{"x":1}}`), call(`"index":0,"id":"b","function":{"name":"g","arguments":"{broken"}`)), twoCalls},
		"interleaved": {deltas(call(`"index":0,"id":"a","function":{"name":"f","arguments":null}`), call(`"index":1,"id":"b","function":{"name":"g"}`),
			call(`"index":0,"id":"a","function":{"arguments":"{\"x\":1}"}`)), twoCalls},
		"an id for each piece": {deltas(call(`"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\""}`), call(`"index":0,"id":"z","function":{"arguments":":1}"}`),
			call(`"index":1,"id":"b","function":{"name":"g"}`)), twoCalls},
		"signed call":     {deltas(call(`"id":"a","function":{"name":"f"},"extra_content":{"s":1}`)), `"extra_content":{"s":1}`},
		"both reasonings": {deltas(`"reasoning_content":"r","reasoning":"r"`, `"content":"c","reasoning":null`), `"content":"c","reasoning_content":"r"}`},
		"reasoning":       {deltas(`"reasoning":"r"`, `"content":"c"`), `"content":"c","reasoning":"r"}`},
		"details": {deltas(`"reasoning":"a","reasoning_details":[{"type":"t","text":"a"}]`, `"reasoning_details":[{"type":"t","text":"b","signature":"s"}]`, `"content":"c"`),
			`"reasoning_details":[{"type":"t","index":0,"text":"ab","signature":"s"}]`},
		"no terminator": {[]string{`{"choices":[{"message":{"content":"c"},"finish_reason":"stop"}],"error":null}`}, `"content":"c"`},
	} {
		draft, whole, err := decode(c.chunks...)
		got := string(format{}.Message(nil, providers.Message{Role: providers.Assistant, Parts: draft.Parts()}, false))
		if err != nil || !whole || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestUsage(t *testing.T) {
	draft, _, _ := decode(`{"usage":{"prompt_tokens":1}}`,
		`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":"7","cost":"0.5","prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":[]}}}`)
	if got := fmt.Sprint(draft.Usage); got != "{40 7 60 0 0.5 true}" {
		t.Error(got)
	}
}

func TestFailures(t *testing.T) {
	for _, chunk := range []string{`{"choices":[{"finish_reason":"network_error"}]}`, `{"error":{"message":"x"}}`, `{"object":"error","message":"x"}`, `{"choices":[{"error":{}}]}`, `{"choi`} {
		if _, _, err := decode(chunk); !providers.Transient.Is(err) {
			t.Errorf("%s: got %v", chunk, err)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	chunk := []byte(`{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":{"content":" word"},"finish_reason":null}]}`)
	d := &decoder{draft: providers.NewDraft(func(providers.Kind, string) {})}
	for b.Loop() {
		_, _ = d.Event(chunk)
	}
}
