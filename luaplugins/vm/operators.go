package vm

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/vm/compiler"
)

// Compile compiles a chunk. It needs no VM and no lock, and the result may be
// loaded into any number of VMs. An error reads "name:line: message".
func Compile(name string, source []byte) (*lua.FunctionProto, error) {
	operator := func(fn lua.LGFunction) *lua.LFunction { return &lua.LFunction{IsG: true, GFunction: fn} }
	return compiler.Compile(name, string(source), &compiler.Operators{
		Concat:  operator(opConcat),
		Length:  operator(opLength),
		Store:   operator(opStore),
		Range:   operator(opRange),
		Iterate: operator(opIterate),
	})
}

// isOperator relies on every other function's having an environment.
func isOperator(fn *lua.LFunction) bool { return fn.Env == nil }

// opConcat works from the right, joining each run of strings and numbers at once.
func opConcat(L *lua.LState) int {
	for L.GetTop() > 1 {
		first := L.GetTop() + 1
		for first > 1 && lua.LVCanConvToString(L.Get(first-1)) {
			first--
		}
		var joined lua.LValue
		if first < L.GetTop() {
			joined = join(L, first)
		} else {
			first, joined = L.GetTop()-1, concatByMetamethod(L, L.Get(-2), L.Get(-1))
		}
		L.SetTop(first)
		L.Replace(first, joined)
	}
	return 1
}

func join(L *lua.LState, first int) lua.LValue {
	parts, size := make([]string, 0, 8), 0
	for i := first; i <= L.GetTop(); i++ {
		s, _ := asString(L.Get(i))
		parts, size = append(parts, s), size+len(s)
	}
	reserve(L, size, 1)
	return lua.LString(strings.Join(parts, ""))
}

func concatByMetamethod(L *lua.LState, left, right lua.LValue) lua.LValue {
	method := L.GetMetaField(left, "__concat")
	if method == lua.LNil {
		method = L.GetMetaField(right, "__concat")
	}
	if method == lua.LNil {
		raise(L, "attempt to concatenate %s with %s", typeName(left), typeName(right))
	}
	return apply(L, method, left, right)
}

func opLength(L *lua.LState) int {
	v := L.Get(1)
	if s, ok := v.(lua.LString); ok {
		return pushNumber(L, len(s))
	}
	if method := L.GetMetaField(v, "__len"); method != lua.LNil {
		return push(L, apply(L, method, v))
	}
	t, ok := v.(*lua.LTable)
	if !ok {
		raise(L, "attempt to get length of a %s value", typeName(v))
	}
	return pushNumber(L, length(t))
}

// opStore is what makes table.freeze hold: no metamethod sees a store to a key that exists.
func opStore(L *lua.LState) int {
	object, key, value := L.Get(1), L.Get(2), L.Get(3)
	for range lua.MaxTableGetLoop {
		t, isTable := object.(*lua.LTable)
		handler := L.GetMetaField(object, "__newindex")
		switch {
		case isTable && (handler == lua.LNil || t.RawGet(key) != lua.LNil):
			L.RawSet(writable(L, t), key, value)
			return 0
		case handler == lua.LNil:
			if s, ok := key.(lua.LString); ok {
				raise(L, "attempt to index %s with '%s'", typeName(object), s)
			}
			raise(L, "attempt to index %s with %s", typeName(object), typeName(key))
		case handler.Type() == lua.LTFunction:
			apply(L, handler, object, key, value)
			return 0
		}
		object = handler
	}
	raise(L, "'__newindex' chain too long; possible loop")
	return 0
}

func opRange(L *lua.LState) int {
	for i, what := range [...]string{"initial value", "limit", "step"} {
		n, ok := asNumber(L.Get(i + 1))
		if !ok {
			raise(L, "invalid 'for' %s (number expected, got %s)", what, typeName(L.Get(i+1)))
		}
		pushNumber(L, n)
	}
	return 3
}

// opIterate lets a loop run over a table, or over what has __iter, as in Luau.
func opIterate(L *lua.LState) int {
	v := L.Get(1)
	if method := L.GetMetaField(v, "__iter"); method != lua.LNil {
		push(L, method, v)
		L.Call(1, 3)
		return 3
	}
	if v.Type() == lua.LTFunction || L.GetMetaField(v, "__call") != lua.LNil {
		return 3
	}
	if v.Type() != lua.LTTable {
		raise(L, "attempt to iterate over a %s value", typeName(v))
	}
	return push(L, named(L, "next", baseNext), v, lua.LNil)
}

// stringArithmetic returns metamethods that get in before the interpreter, which reads "010" as 8.
func stringArithmetic() functions {
	fns := functions{}
	for name, op := range map[string]func(a, b float64) float64{
		"add": func(a, b float64) float64 { return a + b },
		"sub": func(a, b float64) float64 { return a - b },
		"mul": func(a, b float64) float64 { return a * b },
		"div": func(a, b float64) float64 { return a / b },
		"mod": func(a, b float64) float64 { return a - math.Floor(a/b)*b },
		"pow": math.Pow,
		"unm": func(a, _ float64) float64 { return -a },
	} {
		fns["__"+name] = func(L *lua.LState) int {
			left, right := L.Get(1), L.Get(-1)
			a, leftOK := asNumber(left)
			b, rightOK := asNumber(right)
			if leftOK && rightOK {
				return pushNumber(L, op(a, b))
			}
			method := L.GetMetaField(right, "__"+name)
			if method == lua.LNil || right.Type() == lua.LTString {
				raise(L, "attempt to perform arithmetic (%s) on %s and %s", name, typeName(left), typeName(right))
			}
			return push(L, apply(L, method, left, right))
		}
	}
	return fns
}
