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
func opConcat(l *lua.LState) int {
	for l.GetTop() > 1 {
		first := l.GetTop() + 1
		for first > 1 && lua.LVCanConvToString(l.Get(first-1)) {
			first--
		}
		var joined lua.LValue
		if first < l.GetTop() {
			joined = join(l, first)
		} else {
			first, joined = l.GetTop()-1, concatByMetamethod(l, l.Get(-2), l.Get(-1))
		}
		l.SetTop(first)
		l.Replace(first, joined)
	}
	return 1
}

func join(l *lua.LState, first int) lua.LValue {
	parts, size := make([]string, 0, 8), 0
	for i := first; i <= l.GetTop(); i++ {
		s, _ := asString(l.Get(i))
		parts, size = append(parts, s), size+len(s)
	}
	reserve(l, size, 1)
	return lua.LString(strings.Join(parts, ""))
}

func concatByMetamethod(l *lua.LState, left, right lua.LValue) lua.LValue {
	method := l.GetMetaField(left, "__concat")
	if method == lua.LNil {
		method = l.GetMetaField(right, "__concat")
	}
	if method == lua.LNil {
		raise(l, "attempt to concatenate %s with %s", typeName(left), typeName(right))
	}
	return apply(l, method, left, right)
}

func opLength(l *lua.LState) int {
	v := l.Get(1)
	if s, ok := v.(lua.LString); ok {
		return pushNumber(l, len(s))
	}
	if method := l.GetMetaField(v, "__len"); method != lua.LNil {
		return push(l, apply(l, method, v))
	}
	t, ok := v.(*lua.LTable)
	if !ok {
		raise(l, "attempt to get length of a %s value", typeName(v))
	}
	return pushNumber(l, length(t))
}

// opStore is what makes table.freeze hold: no metamethod sees a store to a key that exists.
func opStore(l *lua.LState) int {
	object, key, value := l.Get(1), l.Get(2), l.Get(3)
	for range lua.MaxTableGetLoop {
		t, isTable := object.(*lua.LTable)
		handler := l.GetMetaField(object, "__newindex")
		switch {
		case isTable && (handler == lua.LNil || t.RawGet(key) != lua.LNil):
			l.RawSet(writable(l, t), key, value)
			return 0
		case handler == lua.LNil:
			if s, ok := key.(lua.LString); ok {
				raise(l, "attempt to index %s with '%s'", typeName(object), s)
			}
			raise(l, "attempt to index %s with %s", typeName(object), typeName(key))
		case handler.Type() == lua.LTFunction:
			apply(l, handler, object, key, value)
			return 0
		}
		object = handler
	}
	raise(l, "'__newindex' chain too long; possible loop")
	return 0
}

func opRange(l *lua.LState) int {
	for i, what := range [...]string{"initial value", "limit", "step"} {
		n, ok := asNumber(l.Get(i + 1))
		if !ok {
			raise(l, "invalid 'for' %s (number expected, got %s)", what, typeName(l.Get(i+1)))
		}
		pushNumber(l, n)
	}
	return 3
}

// opIterate lets a loop run over a table, or over what has __iter, as in Luau.
func opIterate(l *lua.LState) int {
	v := l.Get(1)
	if method := l.GetMetaField(v, "__iter"); method != lua.LNil {
		push(l, method, v)
		l.Call(1, 3)
		return 3
	}
	if v.Type() == lua.LTFunction || l.GetMetaField(v, "__call") != lua.LNil {
		return 3
	}
	if v.Type() != lua.LTTable {
		raise(l, "attempt to iterate over a %s value", typeName(v))
	}
	return push(l, named(l, "next", baseNext), v, lua.LNil)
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
		fns["__"+name] = func(l *lua.LState) int {
			left, right := l.Get(1), l.Get(-1)
			a, leftOK := asNumber(left)
			b, rightOK := asNumber(right)
			if leftOK && rightOK {
				return pushNumber(l, op(a, b))
			}
			method := l.GetMetaField(right, "__"+name)
			if method == lua.LNil || right.Type() == lua.LTString {
				raise(l, "attempt to perform arithmetic (%s) on %s and %s", name, typeName(left), typeName(right))
			}
			return push(l, apply(l, method, left, right))
		}
	}
	return fns
}
