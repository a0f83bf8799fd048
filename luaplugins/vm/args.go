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
func ToString(l *lua.LState, v lua.LValue) string {
	if s, ok := asString(v); ok {
		return s
	}
	if show := l.GetMetaField(v, "__tostring"); show != lua.LNil {
		s, ok := asString(apply(l, show, v))
		if !ok {
			raise(l, "'__tostring' must return a string")
		}
		return s
	}
	if _, ok := BufferBytes(v); ok {
		return fmt.Sprintf("buffer: %p", v)
	}
	return v.String()
}

// apply calls fn, unprotected, for one result.
func apply(l *lua.LState, fn lua.LValue, args ...lua.LValue) lua.LValue {
	l.Push(fn)
	l.Call(push(l, args...), 1)
	result := l.Get(-1)
	l.Pop(1)
	return result
}

func push(l *lua.LState, values ...lua.LValue) int {
	for _, v := range values {
		l.Push(v)
	}
	return len(values)
}

func pushString(l *lua.LState, s string) int { return push(l, lua.LString(s)) }

func pushNumber[N int | uint32 | float64](l *lua.LState, n N) int { return push(l, lua.LNumber(n)) }

func argsFrom(l *lua.LState, first int) []lua.LValue {
	args := make([]lua.LValue, max(0, l.GetTop()-first+1))
	for i := range args {
		args[i] = l.Get(first + i)
	}
	return args
}

// argCheck raises an error about an argument of a library function, unless ok.
func argCheck(l *lua.LState, ok bool, n int, problem string) {
	if !ok {
		raise(l, "invalid argument #%d to '%s' (%s)", n, functionName(l), problem)
	}
}

func typeError(l *lua.LState, n int, want string) {
	if n > l.GetTop() {
		raise(l, "missing argument #%d to '%s' (%s expected)", n, functionName(l), want)
	}
	argCheck(l, false, n, want+" expected, got "+typeName(l.Get(n)))
}

func typeName(v lua.LValue) string {
	if _, ok := BufferBytes(v); ok {
		return "buffer"
	}
	return v.Type().String()
}

func anyArg(l *lua.LState, n int) lua.LValue {
	if n > l.GetTop() {
		typeError(l, n, "value")
	}
	return l.Get(n)
}

func typedArg[T lua.LValue](l *lua.LState, n int) T {
	v, ok := l.Get(n).(T)
	if !ok {
		typeError(l, n, v.Type().String())
	}
	return v
}

func tableArg(l *lua.LState, n int) *lua.LTable { return typedArg[*lua.LTable](l, n) }

func stringArg(l *lua.LState, n int) string {
	s, ok := asString(l.Get(n))
	if !ok {
		typeError(l, n, "string")
	}
	return s
}

func numberArg(l *lua.LState, n int) float64 {
	f, ok := asNumber(l.Get(n))
	if !ok {
		typeError(l, n, "number")
	}
	return f
}

// intArg truncates, and keeps the result small enough that sums of a few cannot overflow.
func intArg(l *lua.LState, n int) int {
	const limit = math.MaxInt >> 10
	f := numberArg(l, n)
	if math.IsNaN(f) {
		return 0
	}
	return int(max(-limit, min(f, limit)))
}

// optional reads an argument that may be nil or absent.
func optional[T any](l *lua.LState, n int, read func(*lua.LState, int) T, otherwise T) T {
	if l.Get(n) == lua.LNil {
		return otherwise
	}
	return read(l, n)
}
