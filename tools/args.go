package tools

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"maki/internal/jsonx"
	"maki/internal/text"
)

// aliases are other names that models use for a parameter.
var aliases = map[string]string{"file_path": "path"}

// CheckArgs validates a call's arguments against a schema, and returns them
// with the slips mended that leave no doubt: "3" for 3, a list or object sent
// as a string, null for an optional parameter. Its error lists every mistake.
func CheckArgs(schema *jsonschema.Schema, args string) (jsonx.Raw, error) {
	return checker{}.args(schema, args)
}

// CoerceArgs is CheckArgs as plugins expect it: it drops unknown parameters.
func CoerceArgs(schema *jsonschema.Schema, args string) (jsonx.Raw, error) {
	return checker{lenient: true}.args(schema, args)
}

// AliasKeyword gives a property, among its Extras, a second name.
const AliasKeyword = "alias"

func (c checker) args(schema *jsonschema.Schema, args string) (jsonx.Raw, error) {
	var value jsonx.Raw
	if strings.TrimSpace(args) == "" || strings.TrimSpace(args) == "null" {
		args = "{}"
	}
	if err := jsonx.Unmarshal([]byte(args), &value); err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON (%s); nothing was run", jsonx.Explain(err))
	}
	value = c.check(schema, value, "")
	if c.mistakes != nil {
		return nil, errors.New(strings.Join(c.mistakes[:min(len(c.mistakes), 10)], "\n"))
	}
	return value, nil
}

type checker struct {
	lenient  bool
	mistakes []string
}

func (c *checker) fail(path, format string, args ...any) jsonx.Raw {
	subject := "invalid arguments: "
	if path != "" {
		subject = "invalid parameter '" + text.Line(path, 100) + "': "
	}
	c.mistakes = append(c.mistakes, subject+fmt.Sprintf(format, args...))
	return nil
}

func (c *checker) check(s *jsonschema.Schema, value jsonx.Raw, path string) jsonx.Raw {
	given := value
	if s.Type != "string" && s.Type != "" && value.Kind() == '"' {
		var inner string
		if jsonx.Unmarshal(value, &inner) == nil && jsonx.Valid([]byte(inner)) {
			value = jsonx.Raw(strings.TrimSpace(inner))
		}
	}
	switch kind := value.Kind(); {
	case s.Type == "", s.Type == "null" && kind == 'n', s.Type == "object" && kind == '{' && s.Properties == nil && !c.lenient:
		return value
	case s.Type == "object" && kind == '{':
		return c.object(s, value, path)
	case s.Type == "array" && kind == '[':
		return c.array(s, value, path)
	case s.Type == "boolean" && (kind == 't' || kind == 'f'):
		return value
	case (s.Type == "integer" || s.Type == "number") && kind == '0':
		return c.number(s, value, path)
	case s.Type == "string" && (kind == '0' || kind == 't' || kind == 'f'):
		return c.string(s, jsonx.Append(nil, string(value)), path)
	case s.Type == "string" && kind == '"':
		return c.string(s, value, path)
	}
	return c.fail(path, "expected %s, got %s", s.Type, text.Line(string(given), 60))
}

func (c *checker) object(s *jsonschema.Schema, value jsonx.Raw, path string) jsonx.Raw {
	var given map[string]jsonx.Raw
	if err := jsonx.Unmarshal(value, &given); err != nil {
		return c.fail(path, "%s", jsonx.Explain(err))
	}
	if path != "" {
		path += "."
	}
	for alias, name := range aliases {
		applies := given[alias] != nil && s.Properties.Value(name) != nil && s.Properties.Value(alias) == nil
		if applies && (absent(given[name]) || string(given[name]) == string(given[alias])) {
			given[name] = given[alias]
			delete(given, alias)
		}
	}
	checked := map[string]jsonx.Raw{}
	for name, property := range s.Properties.FromOldest() {
		if alias, ok := property.Extras[AliasKeyword].(string); ok && absent(given[name]) {
			given[name] = given[alias]
		}
		if v := given[name]; !absent(v) {
			checked[name] = c.check(property, v, path+name)
		} else if slices.Contains(s.Required, name) {
			c.fail(path+name, "required (%s)", property.Type)
		}
		delete(given, name)
	}
	// Dropping an unknown parameter could turn a careful call into a careless one.
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if c.lenient && s.AdditionalProperties != nil {
			checked[name] = given[name]
		} else if !c.lenient && given[name].Kind() != 'n' {
			c.fail(path+name, "unknown; the parameters are: %s", strings.Join(slices.Collect(s.Properties.KeysFromOldest()), ", "))
		}
	}
	return jsonx.Append(nil, checked)
}

func absent(value jsonx.Raw) bool { return value == nil || value.Kind() == 'n' }

func (c *checker) array(s *jsonschema.Schema, value jsonx.Raw, path string) jsonx.Raw {
	var items []jsonx.Raw
	if err := jsonx.Unmarshal(value, &items); err != nil {
		return c.fail(path, "%s", jsonx.Explain(err))
	}
	if s.MinItems != nil && uint64(len(items)) < *s.MinItems {
		return c.fail(path, "needs at least %s", text.Count(int(*s.MinItems), "item"))
	}
	for i, item := range items {
		items[i] = c.check(cmp.Or(s.Items, jsonschema.TrueSchema), item, fmt.Sprintf("%s[%d]", path, i))
	}
	return jsonx.Append(nil, items)
}

func (c *checker) number(s *jsonschema.Schema, value jsonx.Raw, path string) jsonx.Raw {
	n, err := strconv.ParseFloat(string(value), 64)
	if err != nil || math.Abs(n) > 1<<53 {
		return c.fail(path, "%s is too large", text.Line(string(value), 60))
	}
	if least, err := s.Minimum.Float64(); err == nil && n < least {
		return c.fail(path, "must be at least %v, got %s", least, value)
	}
	if s.Type == "number" {
		return value
	}
	if n != math.Trunc(n) {
		return c.fail(path, "expected a whole number, got %s", value)
	}
	return strconv.AppendInt(nil, int64(n), 10)
}

func (c *checker) string(s *jsonschema.Schema, value jsonx.Raw, path string) jsonx.Raw {
	if s.MinLength != nil && *s.MinLength > 0 && string(value) == `""` {
		return c.fail(path, "must not be empty")
	}
	var choice string
	if len(s.Enum) > 0 && (jsonx.Unmarshal(value, &choice) != nil || !slices.Contains(s.Enum, any(choice))) {
		return c.fail(path, "must be one of %s, got %s", jsonx.Append(nil, s.Enum), text.Line(string(value), 60))
	}
	return value
}
