// Package bind moves values between Lua and Go. A struct's lua tags are its
// keys; a tag may add ",required" or ",omitzero".
//
// It may import internal.
package bind

import (
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/jsonx"
	"maki/internal/text"
)

// Decoder sets Go values from Lua ones. What Lua leaves nil stays as it is.
type Decoder struct {
	// Strict refuses unknown keys, and values that would need converting.
	Strict bool
	// Special decodes some types in its own way, into a pointer.
	Special map[reflect.Type]func(from lua.LValue, into any) error
}

// Error is a value that does not fit.
type Error struct {
	Path    []string // The keys that lead to it.
	Problem string
}

func (e *Error) Error() string { return strings.TrimSpace(strings.Join(e.Path, ".") + " " + e.Problem) }

func mistake(format string, args ...any) error { return &Error{Problem: fmt.Sprintf(format, args...)} }

// Under returns an error about a value as one about the table that has it under a key.
func Under(key string, err error) error {
	if err == nil {
		return nil
	}
	e, ok := err.(*Error) //nolint:errorlint // Only its own errors have a path.
	if !ok {
		e = &Error{Problem: err.Error()}
	}
	return &Error{append([]string{key}, e.Path...), e.Problem}
}

// Unknown returns the error for a key that is none of the known ones.
func Unknown(key string, known []string) error {
	if near := text.Nearest(key, known); near != "" {
		return Under(key, mistake("is unknown; did you mean %s?", near))
	}
	return Under(key, mistake("is unknown; the keys are %s", strings.Join(known, ", ")))
}

// Decode leniently sets what into points at.
func Decode(from lua.LValue, into any) error { return Decoder{}.Decode(from, into) }

// Decode sets what into points at.
func (d Decoder) Decode(from lua.LValue, into any) error {
	return d.Value(from, reflect.ValueOf(into).Elem())
}

var (
	valueType = reflect.TypeFor[lua.LValue]()
	rawType   = reflect.TypeFor[jsonx.Raw]()
)

// Absent reports whether a value is nil or JSON's null.
func Absent(v lua.LValue) bool { return v == nil || v == lua.LNil || v == Null }

// Declined reports whether a value is the false of `wanted and value`, for a type that has no false.
func Declined(v lua.LValue, t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return v == lua.LFalse && t.Kind() != reflect.Bool && t != valueType && t != rawType
}

// Value is Decode for a reflected target.
func (d Decoder) Value(from lua.LValue, into reflect.Value) error {
	t := into.Type()
	if t == valueType {
		into.Set(reflect.ValueOf(&from).Elem())
		return nil
	} else if Absent(from) {
		return nil
	}
	held, _ := from.(*lua.LUserData)
	switch {
	case reflect.TypeOf(from) == t:
		into.Set(reflect.ValueOf(from))
	case held != nil && reflect.TypeOf(held.Value) == t:
		into.Set(reflect.ValueOf(held.Value))
	case d.Special[t] != nil:
		return d.Special[t](from, into.Addr().Interface())
	case t == rawType:
		data, err := ToJSON(from)
		into.SetBytes(data)
		return err
	case t.Implements(valueType), t.Implements(objectType):
		return expected(from, t)
	case t.Kind() == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		return d.Value(from, into.Elem())
	case t.Kind() == reflect.Slice:
		return d.list(from, into)
	case t.Kind() == reflect.Map, t.Kind() == reflect.Struct:
		table, ok := from.(*lua.LTable)
		if !ok {
			return expected(from, t)
		} else if t.Kind() == reflect.Map {
			return d.mapping(table, into)
		}
		return d.record(table, into)
	default:
		return d.scalar(from, into)
	}
	return nil
}

func expected(from lua.LValue, t reflect.Type) error {
	got := from.Type().String()
	if from.Type() == lua.LTNumber {
		got = from.String()
	}
	return mistake("must be %s, not %s", describe(t), got)
}

func (d Decoder) scalar(from lua.LValue, into reflect.Value) error {
	s, isString := from.(lua.LString)
	n, isNumber := from.(lua.LNumber)
	if isString && !d.Strict && into.Kind() != reflect.String {
		parsed, err := strconv.ParseFloat(strings.TrimSpace(string(s)), 64)
		n, isNumber = lua.LNumber(parsed), err == nil
	}
	switch f := float64(n); {
	case into.Kind() == reflect.String && (isString || isNumber && !d.Strict):
		into.SetString(from.String())
	case into.Kind() == reflect.Bool && (from.Type() == lua.LTBool || !d.Strict):
		into.SetBool(lua.LVAsBool(from))
	case into.CanFloat() && isNumber:
		into.SetFloat(f)
	case into.CanInt() && isNumber && (f == math.Trunc(f) && math.Abs(f) <= math.MaxInt32 || !d.Strict && !math.IsNaN(f)):
		into.SetInt(int64(max(-1<<53, min(f, 1<<53)))) // Limits are often math.huge.
	default:
		return expected(from, into.Type())
	}
	return nil
}

// list takes a lone value as a list of one.
func (d Decoder) list(from lua.LValue, into reflect.Value) error {
	items := []lua.LValue{from}
	if table, ok := from.(*lua.LTable); ok {
		items = Items(table)
		if key, _ := table.Next(lua.LNil); items == nil && key != lua.LNil {
			return expected(from, into.Type())
		}
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.Value(item, into.Index(i)); err != nil {
			return Under(strconv.Itoa(i+1), err)
		}
	}
	return nil
}

func (d Decoder) mapping(from *lua.LTable, into reflect.Value) error {
	into.Set(reflect.MakeMap(into.Type()))
	for key, item := range Pairs(from) {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := d.Value(item, value); err != nil {
			return Under(key.String(), err)
		}
		into.SetMapIndex(reflect.ValueOf(key.String()).Convert(into.Type().Key()), value)
	}
	return nil
}

func (d Decoder) record(from *lua.LTable, into reflect.Value) error {
	if d.Strict {
		known := Keys(into.Type())
		for key := range Pairs(from) {
			if !slices.Contains(known, key.String()) {
				return Unknown(key.String(), known)
			}
		}
	}
	for _, f := range fieldsOf(into.Type()) {
		item, target := from.RawGetString(f.key), into.FieldByIndex(f.Index)
		if Absent(item) && f.required {
			return Under(f.key, mistake("is required"))
		} else if !d.Strict && !f.required && Declined(item, f.Type) {
			continue
		}
		err := d.Value(item, target)
		if err == nil && !Absent(item) {
			err = f.check(target)
		}
		if err != nil {
			return Under(f.key, err)
		}
	}
	return nil
}

// Items returns a table's values from 1 up to the first nil.
func Items(t *lua.LTable) (items []lua.LValue) {
	for i := 1; t.RawGetInt(i) != lua.LNil; i++ {
		items = append(items, t.RawGetInt(i))
	}
	return items
}

// Pairs yields a table's keys and values.
func Pairs(t *lua.LTable) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(key, value lua.LValue) bool) {
		for key, value := t.Next(lua.LNil); key != lua.LNil && yield(key, value); {
			key, value = t.Next(key)
		}
	}
}
