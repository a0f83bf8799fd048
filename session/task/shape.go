package task

import (
	"errors"
	"strings"

	"maki/internal/jsonx"
	"maki/internal/schema"
	"maki/internal/text"
)

// shape is a schema for a subagent's answer. It is asked for in words, not as a
// tool's, since each model API takes only a part of JSON Schema.
type shape struct {
	schema *schema.Schema
	demand string // For the subagent.
}

func newShape(given any) (*shape, error) {
	written := jsonx.Append(nil, given)
	compiled, err := schema.Compile(written)
	return &shape{compiled, "Your last message must be only JSON that fits this schema:\n" + string(written)}, err
}

// check returns the JSON of an answer. Models like to put it in a code block.
func (s *shape) check(answer string) (string, error) {
	if _, block, found := strings.Cut("\n"+answer, "\n```"); found {
		_, block, _ = strings.Cut(block, "\n")
		answer, _, _ = strings.Cut(block, "\n```")
	}
	var value any
	if err := jsonx.Unmarshal([]byte(answer), &value); err != nil {
		return "", errors.New("it is not JSON")
	}
	if err := s.schema.Validate(value); err != nil {
		return "", errors.New(text.Line(err.Error(), 1000))
	}
	return strings.TrimSpace(answer), nil
}
