package bind

import (
	"reflect"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/jsonx"
)

// Encoder makes Lua values of Go ones. JSON is decoded, with nil for null.
type Encoder struct {
	L    *lua.LState
	Wrap func(Object) lua.LValue
}

// Encode returns a Go value in Lua.
func (e Encoder) Encode(v any) lua.LValue { return e.Value(reflect.ValueOf(v)) }

// Value is Encode for a reflected value.
func (e Encoder) Value(v reflect.Value) lua.LValue {
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil() {
		return lua.LNil
	}
	switch t := v.Type(); {
	case t.Implements(valueType):
		return v.Interface().(lua.LValue)
	case t.Implements(objectType):
		return e.Wrap(v.Interface().(Object))
	case t == rawType:
		decoded, _ := FromJSON(e.L, jsonx.Raw(v.Bytes()), Nulls{Object: true, Array: true}) // What is no JSON is nil.
		return decoded
	case v.CanInt():
		return lua.LNumber(v.Int())
	case v.CanFloat():
		return lua.LNumber(v.Float())
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return e.Value(v.Elem())
	case reflect.String:
		return lua.LString(v.String())
	case reflect.Bool:
		return lua.LBool(v.Bool())
	case reflect.Slice:
		list := NewList(e.L, v.Len())
		for i := range v.Len() {
			list.RawSetInt(i+1, e.Value(v.Index(i)))
		}
		return list
	case reflect.Map:
		table, keys := e.L.CreateTable(0, v.Len()), v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			table.RawSetString(key.String(), e.Value(v.MapIndex(key)))
		}
		return table
	}
	fields := fieldsOf(v.Type())
	table := e.L.CreateTable(0, len(fields))
	for _, f := range fields {
		if member := v.FieldByIndex(f.Index); !f.omitZero || !member.IsZero() {
			table.RawSetString(f.key, e.Value(member))
		}
	}
	return table
}
