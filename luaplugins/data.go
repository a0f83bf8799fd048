package luaplugins

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"go.yaml.in/yaml/v4"

	"maki/internal/jsonx"
	"maki/internal/schema"
	"maki/luaplugins/bind"
	"maki/luaplugins/vm"
)

func dataAPI() topic {
	return topic{"Data", "", []*function{
		def("json.encode(value)", encodeJSON, "An empty table is an object, unless it was decoded from an array. Keys are sorted."),
		def("json.decode(text, opts?)", decodeJSON, "null is maki.NIL, or nil where luanil says so."),
		def("json.schema_validator(schema)", newValidator, "Compiles a JSON Schema."),
		def("Validator:validate(value)", (*validator).validate, "nil if the value fits, or else a list of messages."),
		def("yaml.encode(value)", encodeYAML, "Encodes what json.encode could."),
		def("yaml.decode(text)", decodeYAML, "Decodes one document."),
		def("base64.encode(data)", encodeBase64, "Encodes a string or a buffer.").throws(),
		def("base64.decode(text)", decodeBase64, "Decodes to a string."),
	}}
}

func encodeJSON(v lua.LValue) (string, error) {
	data, err := bind.ToJSON(v)
	return string(data), err
}

type decodeOptions struct {
	Nulls bind.Nulls `lua:"luanil"`
}

func decodeJSON(c *call, source string, opts decodeOptions) (lua.LValue, error) {
	if len(source) > bind.MaxJSON {
		return nil, errTooLong
	}
	return bind.FromJSON(c.L, []byte(strings.TrimPrefix(source, "\uFEFF")), opts.Nulls)
}

// decoded returns a Lua value as libraries take JSON.
func decoded(v lua.LValue) (value any, err error) {
	data, err := bind.ToJSON(v)
	if err == nil {
		err = jsonx.Unmarshal(data, &value)
	}
	return value, err
}

type validator struct{ schema *schema.Schema }

func (*validator) Class() string { return "Validator" }

func newValidator(written jsonx.Raw) (*validator, error) {
	compiled, err := schema.Compile(written)
	return &validator{compiled}, err
}

func (v *validator) validate(given lua.LValue) *[]string {
	value, err := decoded(given)
	if err == nil {
		err = v.schema.Validate(value)
	}
	if err == nil {
		return nil
	}
	return &[]string{strings.TrimPrefix(err.Error(), "validating root: ")}
}

func encodeYAML(v lua.LValue) (string, error) {
	data, err := bind.ToJSON(v)
	if err != nil {
		return "", err
	}
	var value any // JSON is YAML, and read as such its whole numbers stay whole.
	if err := yaml.Unmarshal(data, &value); err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(value), encoder.Close())
	return out.String(), err
}

func decodeYAML(c *call, source string) (lua.LValue, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(source), &document); err != nil || document.Kind == 0 {
		return bind.Null, err
	}
	asText(&document, false)
	var value any
	if err := document.Decode(&value); err != nil {
		return nil, err
	}
	data, err := jsonx.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("it holds what JSON could not: %w", err)
	}
	return bind.FromJSON(c.L, data, bind.Nulls{})
}

// asText keeps dates and keys as they were written.
func asText(n *yaml.Node, isKey bool) {
	if n.Kind == yaml.ScalarNode && (n.ShortTag() == "!!timestamp" || isKey && n.ShortTag() != "!!merge") {
		n.Tag = "!!str"
	}
	for i, child := range n.Content {
		asText(child, n.Kind == yaml.MappingNode && i%2 == 0)
	}
}

func encodeBase64(v lua.LValue) (string, error) {
	data, isBuffer := vm.BufferBytes(v)
	if !isBuffer {
		if !lua.LVCanConvToString(v) {
			return "", errors.New("bad argument #1: data must be a string or a buffer")
		}
		data = []byte(v.String())
	}
	return base64.StdEncoding.EncodeToString(data), nil
}

func decodeBase64(encoded string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	return string(data), err
}
