package schema

import (
	"strings"
	"testing"
)

var refusals = map[string]string{
	`{"ALLOF": [{"$REF": "#"}]}`:     "back to itself",
	`{"$ref": "#"}`:                  "back to itself",
	`{"$ref": "other.json"}`:         "point into the schema",
	`{"$ref": "#a", "$anchor": "a"}`: "point into the schema",
	`{"properties": {"a": {"not": {"$ref": "#/properties/a"}}}}`:                 "back to itself",
	`{"anyOf": [{"$dynamicRef": "#/anyOf/0"}]}`:                                  "back to itself",
	`{"$defs": {"a b": {"dependentSchemas": {"a": {"$ref": "#/$defs/a%20b"}}}}}`: "back to itself",
}

func TestLoopsAreRefused(t *testing.T) {
	for written, want := range refusals {
		if _, err := Compile([]byte(written)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", written, err)
		}
	}
}

const tree = `{"$id": "https://example.com/tree", "type": "array", "items": {"$ref": "#"}}`

func TestASchemaMayRecurIntoTheValue(t *testing.T) {
	s, err := Compile([]byte(tree))
	if err != nil {
		t.Fatal(err)
	}
	if good, bad := s.Validate([]any{[]any{}}), s.Validate([]any{[]any{1.0}}); good != nil || bad == nil {
		t.Errorf("got %v and %v", good, bad)
	}
}

// FuzzCompile fails by overflowing the stack.
func FuzzCompile(f *testing.F) {
	f.Add([]byte(tree))
	for written := range refusals {
		f.Add([]byte(written))
	}
	f.Fuzz(func(_ *testing.T, written []byte) {
		if s, err := Compile(written); err == nil {
			_ = s.Validate(map[string]any{"a": []any{1.0}})
		}
	})
}
