package anthropic

import (
	"strings"
	"testing"

	"maki/internal/jsonx"
	"maki/providers"
)

func TestThinkingFollowsTheModel(t *testing.T) {
	const adaptive = `,"thinking":{"type":"adaptive","display":"summarized"}`
	for _, c := range []struct {
		id     string
		effort providers.Effort
		want   string
	}{
		{"claude-haiku-4-5", providers.Adaptive, ""},
		{"claude-haiku-4-5", providers.Medium, `,"thinking":{"type":"enabled","budget_tokens":8192}`},
		{"claude-sonnet-4-6", providers.XHigh, adaptive + `,"output_config":{"effort":"high"}`},
		{"claude-opus-5", providers.Adaptive, adaptive},
		{"claude-opus-5", providers.Off, `,"thinking":{"type":"disabled"}`},
		{"claude-sonnet-5-5", providers.Off, `,"thinking":{"type":"between_tools"}`},
		{"claude-opus-5-5", providers.Off, adaptive + `,"output_config":{"effort":"low"}`},
	} {
		model := Describe(c.id)
		model.ID = c.id
		s := settings{MaxTokens: 32000}
		s.think(model, model.Thinking.Snap(c.effort))
		if _, got, _ := strings.Cut(string(jsonx.Append(nil, s)), "32000"); got != c.want+"}" {
			t.Errorf("%s at %s: %s", c.id, c.effort, got)
		}
	}
}

func TestSignedBlocksGoBackAsTheyCame(t *testing.T) {
	d := &decoder{draft: providers.NewDraft(func(providers.Kind, string) {}), blocks: map[int]*openBlock{}}
	for _, event := range []string{
		`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":7,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"d"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"\n"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"i","name":"n","input":{}}}`,
		`{"type":"something_new"}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":9}}`,
	} {
		if _, err := d.Event([]byte(event)); err != nil {
			t.Fatal(err)
		}
	}
	whole := d.End()
	got := string(format{}.Message(nil, providers.Message{Role: providers.Assistant, Parts: d.draft.Parts()}, true))
	const want = `,{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"s"},{"type":"redacted_thinking","data":"d"},` +
		`{"type":"tool_use","id":"i","name":"n","input":{},"cache_control":{"type":"ephemeral"}}]}`
	if !whole || got != want || d.draft.Usage != (providers.Usage{Input: 5, CacheRead: 7, Output: 9}) {
		t.Errorf("got %s, %+v", got, d.draft.Usage)
	}
}
