package vm

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/vm/number"
)

// gopher-lua's own checks convert numbers and strings by Go's rules, or not at all.

func asString(v lua.LValue) (string, bool) {
	switch v := v.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		return number.Format(float64(v)), true
	}
	return "", false
}

func asNumber(v lua.LValue) (float64, bool) {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return number.Parse(string(v))
	}
	return 0, false
}

// ToString is Lua's tostring. It raises what a __tostring metamethod does.
func ToString(L *lua.LState, v lua.LValue) string {
	if s, ok := asString(v); ok {
		return s
	}
	if show := L.GetMetaField(v, "__tostring"); show != lua.LNil {
		s, ok := asString(apply(L, show, v))
		if !ok {
			raise(L, "'__tostring' must return a string")
		}
		return s
	}
	if _, ok := BufferBytes(v); ok {
		return fmt.Sprintf("buffer: %p", v)
	}
	return v.String()
}

// apply calls fn, unprotected, for one result.
func apply(L *lua.LState, fn lua.LValue, args ...lua.LValue) lua.LValue {
	L.Push(fn)
	L.Call(push(L, args...), 1)
	result := L.Get(-1)
	L.Pop(1)
	return result
}

func push(L *lua.LState, values ...lua.LValue) int {
	for _, v := range values {
		L.Push(v)
	}
	return len(values)
}

func pushString(L *lua.LState, s string) int { return push(L, lua.LString(s)) }

func pushNumber[N int | uint32 | float64](L *lua.LState, n N) int { return push(L, lua.LNumber(n)) }

func argsFrom(L *lua.LState, first int) []lua.LValue {
	args := make([]lua.LValue, max(0, L.GetTop()-first+1))
	for i := range args {
		args[i] = L.Get(first + i)
	}
	return args
}

// argCheck raises an error about an argument of a library function, unless ok.
func argCheck(L *lua.LState, ok bool, n int, problem string) {
	if !ok {
		raise(L, "invalid argument #%d to '%s' (%s)", n, functionName(L), problem)
	}
}

func typeError(L *lua.LState, n int, want string) {
	if n > L.GetTop() {
		raise(L, "missing argument #%d to '%s' (%s expected)", n, functionName(L), want)
	}
	argCheck(L, false, n, want+" expected, got "+typeName(L.Get(n)))
}

func typeName(v lua.LValue) string {
	if _, ok := BufferBytes(v); ok {
		return "buffer"
	}
	return v.Type().String()
}

func anyArg(L *lua.LState, n int) lua.LValue {
	if n > L.GetTop() {
		typeError(L, n, "value")
	}
	return L.Get(n)
}

func typedArg[T lua.LValue](L *lua.LState, n int) T {
	v, ok := L.Get(n).(T)
	if !ok {
		typeError(L, n, v.Type().String())
	}
	return v
}

func tableArg(L *lua.LState, n int) *lua.LTable { return typedArg[*lua.LTable](L, n) }

func stringArg(L *lua.LState, n int) string {
	s, ok := asString(L.Get(n))
	if !ok {
		typeError(L, n, "string")
	}
	return s
}

func numberArg(L *lua.LState, n int) float64 {
	f, ok := asNumber(L.Get(n))
	if !ok {
		typeError(L, n, "number")
	}
	return f
}

// intArg truncates, and keeps the result small enough that sums of a few cannot overflow.
func intArg(L *lua.LState, n int) int {
	const limit = math.MaxInt >> 10
	f := numberArg(L, n)
	if math.IsNaN(f) {
		return 0
	}
	return int(max(-limit, min(f, limit)))
}

// optional reads an argument that may be nil or absent.
func optional[T any](L *lua.LState, n int, read func(*lua.LState, int) T, otherwise T) T {
	if L.Get(n) == lua.LNil {
		return otherwise
	}
	return read(L, n)
}
