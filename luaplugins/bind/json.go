package bind

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	lua "github.com/yuin/gopher-lua"

	"maki/internal/jsonx"
)

const (
	maxDepth = 200
	// MaxJSON bounds an encoding. A small table can stand for a huge one.
	MaxJSON = 64 << 20
)

// Every VM shares these, so their metatables are sealed.
var (
	// Null is JSON's null.
	Null = &lua.LUserData{Metatable: sealed()}
	// listTag marks a table that is an array even when empty.
	listTag = sealed()
)

func sealed() *lua.LTable {
	meta := &lua.LTable{Metatable: lua.LNil}
	meta.RawSetString("__metatable", lua.LFalse)
	return meta
}

// NewList returns a table that encodes as an array even when empty.
func NewList(l *lua.LState, size int) *lua.LTable {
	list := l.CreateTable(size, 0)
	list.Metatable = listTag
	return list
}

// Nulls says where JSON's null becomes nil, and not Null.
type Nulls struct {
	Object bool `lua:"object"`
	Array  bool `lua:"array"`
}

var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// FromJSON decodes one JSON value.
func FromJSON(l *lua.LState, data []byte, nulls Nulls) (lua.LValue, error) {
	r := reader{l, jsontext.NewDecoder(bytes.NewBuffer(data), lenient...), nulls}
	v, err := r.value(false)
	if err == nil {
		if _, more := r.in.ReadToken(); !errors.Is(more, io.EOF) {
			err = fmt.Errorf("more follows the value, at byte %d", r.in.InputOffset())
		}
	}
	if errors.Is(err, io.EOF) {
		return lua.LNil, errors.New("invalid JSON: it is empty")
	} else if err != nil {
		return lua.LNil, errors.New("invalid JSON: " + jsonx.Explain(err))
	}
	return v, nil
}

type reader struct {
	L     *lua.LState
	in    *jsontext.Decoder
	nulls Nulls
}

func (r reader) value(nullIsNil bool) (lua.LValue, error) {
	token, err := r.in.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return lua.LString(token.String()), nil
	case '0':
		n, _ := token.Float() // One out of range is the nearest that there is.
		return lua.LNumber(n), nil
	case 't', 'f':
		return lua.LBool(token.Bool()), nil
	case '[':
		list := NewList(r.L, 0)
		for i := 1; r.in.PeekKind() != ']' && err == nil; i++ {
			var item lua.LValue
			if item, err = r.value(r.nulls.Array); err == nil {
				list.RawSetInt(i, item)
			}
		}
		return list, r.end(err)
	case '{':
		table := r.L.CreateTable(0, 4)
		for r.in.PeekKind() != '}' && err == nil {
			var key, item lua.LValue
			if key, err = r.value(false); err == nil {
				if item, err = r.value(r.nulls.Object); err == nil {
					table.RawSet(key, item)
				}
			}
		}
		return table, r.end(err)
	}
	if nullIsNil {
		return lua.LNil, nil
	}
	return Null, nil
}

func (r reader) end(err error) error {
	if err == nil {
		_, err = r.in.ReadToken()
	}
	return err
}

// ToJSON encodes a value, with the keys of objects sorted.
func ToJSON(v lua.LValue) (jsonx.Raw, error) { return appendJSON(nil, v, 0) }

func appendJSON(out []byte, v lua.LValue, depth int) ([]byte, error) {
	switch v := v.(type) {
	case lua.LString:
		out, _ = jsontext.AppendQuote(out, string(v)) // Stray bytes are replaced.
	case lua.LBool:
		out = append(out, v.String()...)
	case lua.LNumber:
		if f := float64(v); math.IsNaN(f) || math.IsInf(f, 0) {
			return nil, errors.New("JSON has no infinity or NaN")
		}
		out = jsontext.AppendFloat(out, float64(v), 64)
	case *lua.LTable:
		if depth > maxDepth {
			return nil, errors.New("the table is nested too deeply, or holds itself")
		}
		return appendTable(out, v, depth+1)
	default:
		if !Absent(v) {
			return nil, fmt.Errorf("a %s cannot be encoded", v.Type())
		}
		out = append(out, "null"...)
	}
	return out, nil
}

func appendTable(out []byte, t *lua.LTable, depth int) (_ []byte, err error) {
	var keys []lua.LValue
	last, numbered := 0.0, true
	for key := range Pairs(t) {
		n, isNumber := key.(lua.LNumber)
		if !isNumber && key.Type() != lua.LTString {
			return nil, fmt.Errorf("a %s cannot be a key", key.Type())
		}
		keys, last = append(keys, key), max(last, float64(n))
		numbered = numbered && n >= 1 && float64(n) == math.Trunc(float64(n))
	}
	isList := numbered && last <= float64(max(10, 2*len(keys))) && (keys != nil || t.Metatable == listTag)
	opener, closer := byte('{'), byte('}')
	if isList {
		opener, closer, keys = '[', ']', keys[:0]
		for i := range int(last) {
			keys = append(keys, lua.LNumber(i+1))
		}
	} else {
		slices.SortFunc(keys, func(a, b lua.LValue) int { return strings.Compare(a.String(), b.String()) })
	}
	out = append(out, opener)
	for i, key := range keys {
		if i > 0 {
			out = append(out, ',')
		}
		if !isList {
			out, _ = jsontext.AppendQuote(out, key.String())
			out = append(out, ':')
		}
		if out, err = appendJSON(out, t.RawGet(key), depth); err != nil {
			return nil, err
		} else if len(out) > MaxJSON {
			return nil, fmt.Errorf("the encoding is longer than %d MiB", MaxJSON>>20)
		}
	}
	return append(out, closer), nil
}
