// Package jsonx is encoding/json/v2 with the options that Maki uses everywhere:
// stray bytes become U+FFFD, a repeated key is no error, and output is
// deterministic, since prompt caches compare bytes.
//
// It may import no other package of Maki.
package jsonx

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Raw is an encoded JSON value.
type Raw = jsontext.Value

var options = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	json.Deterministic(true),
)

// Marshal encodes v.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, options) }

// Append adds the encoding of v to dst. It is for Maki's own types, whose
// encoding cannot fail, and panics if it does.
func Append(dst []byte, v any) []byte {
	data, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	if dst == nil {
		return data
	}
	return append(dst, data...)
}

// Unmarshal decodes data into v.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, options) }

// Valid reports whether data is one JSON value.
func Valid(data []byte) bool { return Raw(data).IsValid(options) }

// Explain words an error from Unmarshal for the author of the JSON, who knows
// nothing of Go's types.
func Explain(err error) string {
	if bad, ok := errors.AsType[*json.SemanticError](err); ok && bad.GoType != nil {
		field := strings.ReplaceAll(strings.TrimPrefix(string(bad.JSONPointer), "/"), "/", ".")
		if field == "" {
			field = "the value"
		}
		return field + " must be " + describe(bad.GoType)
	}
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Sprintf("%v at byte %d", bad.Err, bad.ByteOffset)
	}
	return err.Error()
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
