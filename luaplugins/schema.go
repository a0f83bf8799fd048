package luaplugins

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/invopop/jsonschema"

	"maki/internal/jsonx"
	"maki/tools"
)

// node is a JSON Schema, whose keywords are passed on whether or not they are known.
type node = map[string]any

// convertSchema turns a tool's schema, in upstream's dialect, into plain JSON
// Schema for the model, and the part of that by which input is checked.
func convertSchema(written jsonx.Raw) (plain jsonx.Raw, checked *jsonschema.Schema, err error) {
	var root node
	if jsonx.Unmarshal(written, &root) != nil {
		return nil, nil, errors.New("it must be a table with a type and properties")
	}
	if root["type"] == nil {
		root["type"] = "object"
	} else if root["type"] != "object" {
		return nil, nil, errors.New(`its type must be "object"`)
	}
	if root["properties"] == nil {
		root["properties"] = node{}
	}
	checked, err = convertNode(root)
	return jsonx.Append(nil, root), checked, err
}

func convertNode(n node) (*jsonschema.Schema, error) {
	s := &jsonschema.Schema{Properties: jsonschema.NewProperties()}
	s.Type, _ = n["type"].(string)
	if s.Type == "any" {
		s.Type = ""
		delete(n, "type")
	} else if !slices.Contains([]string{"", "object", "array", "string", "integer", "number", "boolean", "null"}, s.Type) {
		return nil, fmt.Errorf("unknown type %q", s.Type)
	}
	s.Enum, _ = n["enum"].([]any)
	if alias, ok := n["alias"].(string); ok {
		s.Extras = node{tools.AliasKeyword: alias}
	}
	names, _ := n["required"].([]any)
	for _, name := range names {
		s.Required = append(s.Required, fmt.Sprint(name))
	}
	maps.DeleteFunc(n, func(key string, _ any) bool { return key == "alias" || key == "required" || key == "needs_background" })
	if err := convertProperties(n, s); err != nil {
		return nil, err
	}
	if s.Required != nil {
		n["required"] = s.Required
	}

	if n["items"] == nil && s.Type == "array" {
		n["items"] = node{} // Some providers insist on it.
	}
	var err error
	if items, ok := n["items"].(node); ok {
		s.Items, err = convertNode(items)
	}
	return s, err
}

func convertProperties(n node, s *jsonschema.Schema) error {
	if list, ok := n["properties"].([]any); ok && len(list) == 0 {
		n["properties"] = node{}
	}
	properties, ok := n["properties"].(node)
	if !ok && n["properties"] != nil {
		return errors.New("properties must be a table of names")
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property, ok := properties[name].(node)
		if !ok {
			return fmt.Errorf("%s must be a table", name)
		}
		if property["needs_background"] == true {
			delete(properties, name)
			continue
		}
		if property["required"] == true && !slices.Contains(s.Required, name) {
			s.Required = append(s.Required, name)
		}
		checked, err := convertNode(property)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		s.Properties.Set(name, checked)
	}
	// A tool with no parameters takes none; an object with no properties, any.
	if open := n["additionalProperties"]; open != nil && open != false || n["properties"] == nil {
		s.AdditionalProperties = jsonschema.TrueSchema
	}
	return nil
}
