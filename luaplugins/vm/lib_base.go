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
		"gcinfo":         func(L *lua.LState) int { return pushNumber(L, heapSize()>>10) },
		"getmetatable":   func(L *lua.LState) int { return push(L, L.GetMetatable(anyArg(L, 1))) },
		"ipairs":         iterator("ipairs", nextIndex, lua.LNumber(0)),
		"newproxy":       baseNewProxy,
		"next":           baseNext,
		"pairs":          iterator("next", baseNext, lua.LNil),
		"pcall":          basePcall,
		"rawequal":       func(L *lua.LState) int { return push(L, lua.LBool(anyArg(L, 1) == anyArg(L, 2))) },
		"rawget":         func(L *lua.LState) int { return push(L, tableArg(L, 1).RawGet(anyArg(L, 2))) },
		"rawlen":         baseRawLen,
		"rawset":         baseRawSet,
		"select":         baseSelect,
		"setmetatable":   baseSetMetatable,
		"tonumber":       baseToNumber,
		"tostring":       func(L *lua.LState) int { return pushString(L, ToString(L, anyArg(L, 1))) },
		"type":           baseType,
		"typeof":         baseType,
		"unpack":         tableUnpack,
		"xpcall":         baseXpcall,
	}
}

func baseType(L *lua.LState) int { return pushString(L, typeName(anyArg(L, 1))) }

func baseAssert(L *lua.LState) int {
	if lua.LVAsBool(anyArg(L, 1)) {
		return L.GetTop()
	}
	message := L.Get(2)
	if message == lua.LNil {
		message = lua.LString("assertion failed!")
	}
	return throwAt(L, message, 1)
}

func baseError(L *lua.LState) int { return throwAt(L, L.Get(1), optional(L, 2, intArg, 1)) }

// throwAt throws a value. Text gets the position of the call at a level.
func throwAt(L *lua.LState, value lua.LValue, level int) int {
	if s, ok := asString(value); ok && level > 0 {
		value = lua.LString(threadOf(L).where(level) + s)
	}
	Throw(L, &Error{Value: value})
	return 0
}

func basePcall(L *lua.LState) int {
	results, failure := threadOf(L).call(anyArg(L, 1), argsFrom(L, 2))
	return pushOutcome(L, results, failure)
}

func baseXpcall(L *lua.LState) int {
	handler := typedArg[*lua.LFunction](L, 2)
	callee := threadOf(L).spawn()
	results, failure := callee.run(L.Get(1), argsFrom(L, 3))
	if failure == nil || callee.Err() != nil {
		return pushOutcome(L, results, failure)
	}
	// The handler sees the failed calls in a traceback, but has room even if they overflowed.
	t := threadOf(L).spawn()
	t.caller = callee
	if results, failure = t.run(handler, []lua.LValue{failure.Value}); failure == nil {
		failure = &Error{Value: append(results, lua.LNil)[0]}
	}
	return pushOutcome(L, nil, failure)
}

// pushOutcome returns as pcall does, unless the task has been stopped.
func pushOutcome(L *lua.LState, results []lua.LValue, failure *Error) int {
	if failure == nil {
		return push(L, lua.LTrue) + push(L, results...)
	}
	if threadOf(L).Err() != nil {
		Throw(L, failure)
	}
	return push(L, lua.LFalse, failure.Value)
}

// iterator returns a function like pairs.
func iterator(name string, step lua.LGFunction, start lua.LValue) lua.LGFunction {
	var fn *lua.LFunction
	return func(L *lua.LState) int {
		if fn == nil {
			fn = named(L, name, step)
		}
		return push(L, fn, tableArg(L, 1), start)
	}
}

func baseNext(L *lua.LState) int {
	key, value := next(tableArg(L, 1), L.Get(2))
	if key == lua.LNil {
		return push(L, key)
	}
	return push(L, key, value)
}

func nextIndex(L *lua.LState) int {
	i := intArg(L, 2) + 1
	if value := get(tableArg(L, 1), i); value != lua.LNil {
		return push(L, lua.LNumber(i), value)
	}
	return 0
}

func baseRawLen(L *lua.LState) int {
	if s, ok := L.Get(1).(lua.LString); ok {
		return pushNumber(L, len(s))
	}
	return pushNumber(L, length(tableArg(L, 1)))
}

func baseRawSet(L *lua.LState) int {
	t := writable(L, tableArg(L, 1))
	L.RawSet(t, anyArg(L, 2), anyArg(L, 3))
	return push(L, t)
}

func baseSelect(L *lua.LState) int {
	count := L.GetTop() - 1
	if L.Get(1) == lua.LString("#") {
		return pushNumber(L, count)
	}
	n := intArg(L, 1)
	if n < 0 {
		n += count + 1
	}
	argCheck(L, n > 0, 1, "index out of range")
	return max(0, count-n+1)
}

func baseSetMetatable(L *lua.LState) int {
	t, meta := tableArg(L, 1), anyArg(L, 2)
	if meta != lua.LNil && meta.Type() != lua.LTTable {
		typeError(L, 2, "nil or table")
	}
	if L.GetMetaField(t, "__metatable") != lua.LNil {
		raise(L, "cannot change a protected metatable")
	}
	writable(L, t).Metatable = meta
	return push(L, t)
}

func baseNewProxy(L *lua.LState) int {
	proxy := L.NewUserData()
	if optional(L, 1, typedArg[lua.LBool], false) {
		proxy.Metatable = L.CreateTable(0, 0)
	}
	return push(L, proxy)
}

func baseToNumber(L *lua.LState) int {
	base := optional(L, 2, intArg, 10)
	if base == 10 {
		if n, ok := asNumber(anyArg(L, 1)); ok {
			return pushNumber(L, n)
		}
		return push(L, lua.LNil)
	}
	argCheck(L, 2 <= base && base <= 36, 2, "base out of range")
	text := strings.ToLower(strings.Trim(stringArg(L, 1), number.Space))
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return push(L, lua.LNil)
	}
	if negative {
		return pushNumber(L, -float64(n))
	}
	return pushNumber(L, float64(n))
}

// baseCollectGarbage only counts: the collector is the whole process's.
func baseCollectGarbage(L *lua.LState) int {
	option := optional(L, 1, stringArg, "collect")
	if option == "count" {
		return pushNumber(L, heapSize()>>10)
	}
	argCheck(L, option == "collect", 1, "must be 'count' or 'collect'")
	return 0
}

func loadString(L *lua.LState, env *lua.LTable) int {
	source := stringArg(L, 1)
	reserve(L, len(source), 64) // About what compiling takes.
	proto, err := Compile(chunkName(optional(L, 2, stringArg, source)), []byte(source))
	if err != nil {
		return push(L, lua.LNil, lua.LString(err.Error()))
	}
	return push(L, Load(L, proto, env))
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
