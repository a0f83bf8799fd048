package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"maki/internal/jsonx"
	"maki/internal/text"
)

// shape is a schema for a subagent's answer. It is asked for in words, not as a
// tool's, since each model API takes only a part of JSON Schema.
type shape struct {
	schema *jsonschema.Resolved
	demand string // For the subagent.
}

func newShape(given any) (*shape, error) {
	if err := checkRefs(given, given, nil); err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	written := jsonx.Append(nil, given)
	if err := schema.UnmarshalJSON(written); err != nil {
		return nil, err
	}
	schema.Schema = "" // The validator refuses drafts that it does not know.
	resolved, err := schema.Resolve(nil)
	return &shape{resolved, "Your last message must be only JSON that fits this schema:\n" + string(written)}, err
}

// checkRefs refuses a reference that may lead back to itself, on which the validator would overflow the stack.
func checkRefs(root, node any, followed []string) (err error) {
	items, _ := node.([]any)
	members, _ := node.(map[string]any)
	for key, value := range members {
		switch ref, isText := value.(string); {
		case !isText:
			items = append(items, value)
		case key == "$id": // It would give references another root.
			delete(members, key)
		case key == "$ref" || key == "$dynamicRef":
			target := definition(root, ref)
			if target == nil || slices.Contains(followed, ref) {
				return fmt.Errorf("the reference %q must be to one of its $defs, and not recursive", text.Line(ref, 100))
			}
			err = cmp.Or(err, checkRefs(root, target, append(followed, ref)))
		}
	}
	for _, item := range items {
		err = cmp.Or(err, checkRefs(root, item, followed))
	}
	return err
}

func definition(root any, ref string) any {
	members, _ := root.(map[string]any)
	for _, section := range []string{"$defs", "definitions"} {
		definitions, _ := members[section].(map[string]any)
		if name, ok := strings.CutPrefix(ref, "#/"+section+"/"); ok && text.IsName(name, 200) {
			return definitions[name]
		}
	}
	return nil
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
	} else if err := s.schema.Validate(value); err != nil {
		return "", errors.New(text.Line(err.Error(), 1000))
	}
	return strings.TrimSpace(answer), nil
}
