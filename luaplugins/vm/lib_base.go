package vm

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/vm/number"
)

func baseFunctions() functions {
	return functions{
		"assert":         baseAssert,
		"collectgarbage": baseCollectGarbage,
		"error":          baseError,
		"gcinfo":         func(l *lua.LState) int { return pushNumber(l, heapSize()>>10) },
		"getmetatable":   func(l *lua.LState) int { return push(l, l.GetMetatable(anyArg(l, 1))) },
		"ipairs":         iterator("ipairs", nextIndex, lua.LNumber(0)),
		"newproxy":       baseNewProxy,
		"next":           baseNext,
		"pairs":          iterator("next", baseNext, lua.LNil),
		"pcall":          basePcall,
		"rawequal":       func(l *lua.LState) int { return push(l, lua.LBool(anyArg(l, 1) == anyArg(l, 2))) },
		"rawget":         func(l *lua.LState) int { return push(l, tableArg(l, 1).RawGet(anyArg(l, 2))) },
		"rawlen":         baseRawLen,
		"rawset":         baseRawSet,
		"select":         baseSelect,
		"setmetatable":   baseSetMetatable,
		"tonumber":       baseToNumber,
		"tostring":       func(l *lua.LState) int { return pushString(l, ToString(l, anyArg(l, 1))) },
		"type":           baseType,
		"typeof":         baseType,
		"unpack":         tableUnpack,
		"xpcall":         baseXpcall,
	}
}

func baseType(l *lua.LState) int { return pushString(l, typeName(anyArg(l, 1))) }

func baseAssert(l *lua.LState) int {
	if lua.LVAsBool(anyArg(l, 1)) {
		return l.GetTop()
	}
	message := l.Get(2)
	if message == lua.LNil {
		message = lua.LString("assertion failed!")
	}
	return throwAt(l, message, 1)
}

func baseError(l *lua.LState) int { return throwAt(l, l.Get(1), optional(l, 2, intArg, 1)) }

// throwAt throws a value. Text gets the position of the call at a level.
func throwAt(l *lua.LState, value lua.LValue, level int) int {
	if s, ok := asString(value); ok && level > 0 {
		value = lua.LString(threadOf(l).where(level) + s)
	}
	Throw(l, &Error{Value: value})
	return 0
}

func basePcall(l *lua.LState) int {
	results, failure := threadOf(l).call(anyArg(l, 1), argsFrom(l, 2))
	return pushOutcome(l, results, failure)
}

func baseXpcall(l *lua.LState) int {
	handler := typedArg[*lua.LFunction](l, 2)
	callee := threadOf(l).spawn()
	results, failure := callee.run(l.Get(1), argsFrom(l, 3))
	if failure == nil || callee.Err() != nil {
		return pushOutcome(l, results, failure)
	}
	// The handler sees the failed calls in a traceback, but has room even if they overflowed.
	t := threadOf(l).spawn()
	t.caller = callee
	if results, failure = t.run(handler, []lua.LValue{failure.Value}); failure == nil {
		failure = &Error{Value: append(results, lua.LNil)[0]}
	}
	return pushOutcome(l, nil, failure)
}

// pushOutcome returns as pcall does, unless the task has been stopped.
func pushOutcome(l *lua.LState, results []lua.LValue, failure *Error) int {
	if failure == nil {
		return push(l, lua.LTrue) + push(l, results...)
	}
	if threadOf(l).Err() != nil {
		Throw(l, failure)
	}
	return push(l, lua.LFalse, failure.Value)
}

// iterator returns a function like pairs.
func iterator(name string, step lua.LGFunction, start lua.LValue) lua.LGFunction {
	var fn *lua.LFunction
	return func(l *lua.LState) int {
		if fn == nil {
			fn = named(l, name, step)
		}
		return push(l, fn, tableArg(l, 1), start)
	}
}

func baseNext(l *lua.LState) int {
	key, value := next(tableArg(l, 1), l.Get(2))
	if key == lua.LNil {
		return push(l, key)
	}
	return push(l, key, value)
}

func nextIndex(l *lua.LState) int {
	i := intArg(l, 2) + 1
	if value := get(tableArg(l, 1), i); value != lua.LNil {
		return push(l, lua.LNumber(i), value)
	}
	return 0
}

func baseRawLen(l *lua.LState) int {
	if s, ok := l.Get(1).(lua.LString); ok {
		return pushNumber(l, len(s))
	}
	return pushNumber(l, length(tableArg(l, 1)))
}

func baseRawSet(l *lua.LState) int {
	t := writable(l, tableArg(l, 1))
	l.RawSet(t, anyArg(l, 2), anyArg(l, 3))
	return push(l, t)
}

func baseSelect(l *lua.LState) int {
	count := l.GetTop() - 1
	if l.Get(1) == lua.LString("#") {
		return pushNumber(l, count)
	}
	n := intArg(l, 1)
	if n < 0 {
		n += count + 1
	}
	argCheck(l, n > 0, 1, "index out of range")
	return max(0, count-n+1)
}

func baseSetMetatable(l *lua.LState) int {
	t, meta := tableArg(l, 1), anyArg(l, 2)
	if meta != lua.LNil && meta.Type() != lua.LTTable {
		typeError(l, 2, "nil or table")
	}
	if l.GetMetaField(t, "__metatable") != lua.LNil {
		raise(l, "cannot change a protected metatable")
	}
	writable(l, t).Metatable = meta
	return push(l, t)
}

func baseNewProxy(l *lua.LState) int {
	proxy := l.NewUserData()
	if optional(l, 1, typedArg[lua.LBool], false) {
		proxy.Metatable = l.CreateTable(0, 0)
	}
	return push(l, proxy)
}

func baseToNumber(l *lua.LState) int {
	base := optional(l, 2, intArg, 10)
	if base == 10 {
		if n, ok := asNumber(anyArg(l, 1)); ok {
			return pushNumber(l, n)
		}
		return push(l, lua.LNil)
	}
	argCheck(l, 2 <= base && base <= 36, 2, "base out of range")
	text := strings.ToLower(strings.Trim(stringArg(l, 1), number.Space))
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return push(l, lua.LNil)
	}
	if negative {
		return pushNumber(l, -float64(n))
	}
	return pushNumber(l, float64(n))
}

// baseCollectGarbage only counts: the collector is the whole process's.
func baseCollectGarbage(l *lua.LState) int {
	option := optional(l, 1, stringArg, "collect")
	if option == "count" {
		return pushNumber(l, heapSize()>>10)
	}
	argCheck(l, option == "collect", 1, "must be 'count' or 'collect'")
	return 0
}

func loadString(l *lua.LState, env *lua.LTable) int {
	source := stringArg(l, 1)
	reserve(l, len(source), 64) // About what compiling takes.
	proto, err := Compile(chunkName(optional(l, 2, stringArg, source)), []byte(source))
	if err != nil {
		return push(l, lua.LNil, lua.LString(err.Error()))
	}
	return push(l, Load(l, proto, env))
}

func chunkName(given string) string {
	if strings.HasPrefix(given, "=") || strings.HasPrefix(given, "@") {
		return given[1:]
	}
	line, _, _ := strings.Cut(given[:min(len(given), 40)], "\n")
	if line != given {
		line += "..."
	}
	return `[string "` + line + `"]`
}
