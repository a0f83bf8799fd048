package vm

import (
	"maps"
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// functions is part of the library, by name.
type functions map[string]lua.LGFunction

// A library is what a VM keeps to make environments. Owners share its functions,
// which Lua cannot alter, and get copies of its tables.
type library struct {
	globals *lua.LTable
	modules []string
}

func newLibrary(L *lua.LState) *library {
	lib := &library{globals: baseFunctions().table(L)}
	module := func(name string, fns functions) *lua.LTable {
		t := fns.table(L)
		lib.globals.RawSetString(name, t)
		lib.modules = append(lib.modules, name)
		return t
	}
	lib.globals.RawSetString("_VERSION", lua.LString("Luau"))
	module("bit32", bit32Functions())
	module("buffer", bufferFunctions())
	module("coroutine", coroutineFunctions())
	module("table", tableFunctions())
	module("debug", functions{"traceback": debugTraceback})
	module("os", osFunctions())
	module("utf8", utf8Functions()).RawSetString("charpattern", lua.LString(utf8CharPattern))
	numbers := module("math", mathFunctions())
	numbers.RawSetString("huge", lua.LNumber(math.Inf(1)))
	numbers.RawSetString("pi", lua.LNumber(math.Pi))

	// All owners share the metatable of strings, so none may see it.
	meta := stringArithmetic().table(L)
	meta.RawSetString("__index", module("string", stringFunctions()))
	meta.RawSetString("__metatable", lua.LString("The metatable is locked"))
	L.SetMetatable(lua.LString(""), meta)
	return lib
}

func (fns functions) table(L *lua.LState) *lua.LTable {
	return fns.addTo(L, L.CreateTable(0, len(fns)))
}

// addTo makes the functions, in an order that does not change from run to run.
func (fns functions) addTo(L *lua.LState, t *lua.LTable) *lua.LTable {
	for _, name := range slices.Sorted(maps.Keys(fns)) {
		t.RawSetString(name, named(L, name, fns[name]))
	}
	return t
}

func named(L *lua.LState, name string, fn lua.LGFunction) *lua.LFunction {
	return L.NewClosure(fn, lua.LString(name))
}

// functionName returns the name that [named] gave to the running function.
func functionName(L *lua.LState) string { return L.Get(lua.UpvalueIndex(1)).String() }

// NewEnv returns the globals of a new owner. Nothing in them leads to another
// owner's, to a file or to the process.
func NewEnv(L *lua.LState) *lua.LTable {
	lib := threadOf(L).task.vm.library
	env := clone(L, lib.globals)
	for _, name := range lib.modules {
		env.RawSetString(name, clone(L, lib.globals.RawGetString(name).(*lua.LTable)))
	}
	randomFunctions().addTo(L, env.RawGetString("math").(*lua.LTable))
	env.RawSetString("_G", env)
	env.RawSetString("loadstring", named(L, "loadstring", func(L *lua.LState) int { return loadString(L, env) }))
	return env
}
