package bind

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"
)

// Object is a Go value that Lua holds by reference, and whose methods it calls.
type Object interface {
	// Class is the name of its type in Lua. It is called on nil too.
	Class() string
}

var objectType = reflect.TypeFor[Object]()

// field is a struct's field that Lua sees.
type field struct {
	reflect.StructField
	key                string
	required, omitZero bool
}

var fieldCache sync.Map

func fieldsOf(t reflect.Type) (fields []field) {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	for _, f := range reflect.VisibleFields(t) {
		if key, option, _ := strings.Cut(f.Tag.Get("lua"), ","); key != "" {
			fields = append(fields, field{f, key, option == "required", option == "omitzero"})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// Keys lists the keys of a struct.
func Keys(t reflect.Type) (keys []string) {
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	return keys
}

// Field returns the field of a struct that has a key, or the zero Value.
func Field(v reflect.Value, key string) reflect.Value {
	for _, f := range fieldsOf(v.Type()) {
		if f.key == key {
			return v.FieldByIndex(f.Index)
		}
	}
	return reflect.Value{}
}

// check applies a field's min and oneof tags.
func (f field) check(v reflect.Value) error {
	v = reflect.Indirect(v)
	if least, err := strconv.ParseInt(f.Tag.Get("min"), 10, 64); err == nil && (v.CanInt() && v.Int() < least || v.CanFloat() && v.Float() < float64(least)) {
		return mistake("must be at least %d", least)
	}
	if choices := strings.Fields(f.Tag.Get("oneof")); len(choices) > 0 && !slices.Contains(choices, v.String()) {
		return mistake("is %q; use one of %s", v.String(), strings.Join(choices, ", "))
	}
	return nil
}

// describe names a type for an error.
func describe(t reflect.Type) string {
	switch name := TypeName(t, false); {
	case name == "integer":
		return "a whole number"
	case name == "boolean":
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "a table"
	default:
		return "a " + name
	}
}

// TypeName writes a type as LuaLS does. In a table that Go gets, a key is
// optional unless it is required; in one that it gives, only if it may be left out.
func TypeName(t reflect.Type, given bool) string {
	switch {
	case t == valueType, t == rawType, t.Kind() == reflect.Interface:
		return "any"
	case t.Implements(objectType):
		return reflect.Zero(t).Interface().(Object).Class()
	case t == reflect.TypeFor[*lua.LFunction]():
		return "function"
	case t == reflect.TypeFor[*lua.LTable]():
		return "table"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return TypeName(t.Elem(), given)
	case reflect.Slice:
		return TypeName(t.Elem(), given) + "[]"
	case reflect.Map:
		return "table<string, " + TypeName(t.Elem(), given) + ">"
	case reflect.Struct:
		return recordName(t, given)
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Float64:
		return "number"
	}
	return "integer"
}

func recordName(t reflect.Type, given bool) string {
	var members []string
	for _, f := range fieldsOf(t) {
		mark, name := "?", TypeName(f.Type, given)
		if f.required || given && !f.omitZero && f.Type.Kind() != reflect.Pointer {
			mark = ""
		}
		if choices := strings.Fields(f.Tag.Get("oneof")); len(choices) > 0 {
			name = `"` + strings.Join(choices, `"|"`) + `"`
		}
		members = append(members, f.key+mark+": "+name)
	}
	if members == nil {
		return "any"
	}
	return "{" + strings.Join(members, ", ") + "}"
}
