// Package schema checks values against a JSON Schema that a model or a plugin wrote.
//
// It may import internal/jsonx and internal/text.
package schema

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"maki/internal/jsonx"
	"maki/internal/text"
)

// Schema is a compiled schema.
type Schema = jsonschema.Resolved

// Compile reads a schema of any draft, whose references must be pointers into itself.
func Compile(written []byte) (*Schema, error) {
	var given, schema jsonschema.Schema
	if err := given.UnmarshalJSON(written); err != nil {
		return nil, err
	}
	written, err := given.MarshalJSON() // As the validator reads it: it takes "$REF" too.
	refs := references{checked: map[string]bool{}}
	if err := cmp.Or(err, jsonx.Unmarshal(written, &refs.root)); err != nil {
		return nil, err
	} else if err := refs.checkAll(refs.root); err != nil {
		return nil, err
	}
	if err := schema.UnmarshalJSON(jsonx.Append(nil, refs.root)); err != nil {
		return nil, err
	}
	schema.Schema = "" // The validator refuses drafts that it does not know.
	return schema.Resolve(nil)
}

// references finds loops that never go into the value, on which the validator
// would overflow the stack and so end the process.
type references struct {
	root    any
	checked map[string]bool // False while one is being followed.
}

func children(node any) []any {
	if members, ok := node.(map[string]any); ok {
		return slices.Collect(maps.Values(members))
	}
	items, _ := node.([]any)
	return items
}

func (r references) checkAll(node any) (err error) {
	members, _ := node.(map[string]any)
	if _, ok := members["$id"].(string); ok { // It would give references another root.
		delete(members, "$id")
	}
	err = r.follow(members["$ref"], members["$dynamicRef"])
	for _, child := range children(node) {
		err = cmp.Or(err, r.checkAll(child))
	}
	return err
}

func (r references) follow(refs ...any) (err error) {
	for _, value := range refs {
		ref, isRef := value.(string)
		switch done, seen := r.checked[ref]; {
		case !isRef || done:
		case seen:
			return fmt.Errorf("the reference %q leads back to itself", text.Line(ref, 100))
		case r.target(ref) == nil:
			return fmt.Errorf(`the reference %q must point into the schema, as "#/$defs/name" does`, text.Line(ref, 100))
		default:
			r.checked[ref] = false
			err = cmp.Or(err, r.inPlace(r.target(ref)))
			r.checked[ref] = true
		}
	}
	return err
}

// inPlace follows the references that apply to the same value as a schema does.
func (r references) inPlace(node any) (err error) {
	members, ok := node.(map[string]any)
	if !ok {
		return nil
	}
	parts := []any{members["not"], members["if"], members["then"], members["else"]}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"} {
		parts = append(parts, children(members[keyword])...)
	}
	err = r.follow(members["$ref"], members["$dynamicRef"])
	for _, part := range parts {
		err = cmp.Or(err, r.inPlace(part))
	}
	return err
}

func (r references) target(ref string) any {
	pointer, _ := url.PathUnescape(ref)
	steps, node := strings.Split(pointer, "/"), r.root
	if steps[0] != "#" || ref[0] != '#' {
		return nil
	}
	for _, step := range steps[1:] {
		if members, ok := node.(map[string]any); ok {
			node = members[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		} else if i, err := strconv.ParseUint(step, 10, 31); err == nil && int(i) < len(children(node)) {
			node = children(node)[i]
		} else {
			return nil
		}
	}
	return node
}
