package bind

import (
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"
)

// FuzzJSON checks that JSON comes back from Lua as the standard library reads it.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[],"b":{},"c":[null,1,[{}]],"1":2}`, `[null,null]`, `-1.5e300`, `"\u0000é"`, `{"a":1,"a":2}`, `[1,]`, ``, `1 1`} {
		f.Add([]byte(seed))
	}
	l := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer l.Close()
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := FromJSON(l, data, Nulls{})
		if (err == nil) != json.Valid(data) {
			t.Fatalf("%q: %v", data, err)
		}
		var want, got any
		if json.Unmarshal(data, &want) != nil || !utf8.Valid(data) || len(data) > maxDepth {
			return
		}
		again, err := ToJSON(value)
		if err != nil || json.Unmarshal(again, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q came back as %q (%v)", data, again, err)
		}
	})
}

func TestATableCannotStandForEndlessJSON(t *testing.T) {
	var value lua.LValue = lua.LString(make([]byte, 1<<16))
	for range 100 {
		pair := &lua.LTable{Metatable: lua.LNil}
		pair.Append(value)
		pair.Append(value)
		value = pair
	}
	if _, err := ToJSON(value); err == nil {
		t.Error("it was encoded")
	}
}
