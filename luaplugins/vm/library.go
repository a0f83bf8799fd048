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

func newLibrary(l *lua.LState) *library {
	lib := &library{globals: baseFunctions().table(l)}
	module := func(name string, fns functions) *lua.LTable {
		t := fns.table(l)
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
	meta := stringArithmetic().table(l)
	meta.RawSetString("__index", module("string", stringFunctions()))
	meta.RawSetString("__metatable", lua.LString("The metatable is locked"))
	l.SetMetatable(lua.LString(""), meta)
	return lib
}

func (fns functions) table(l *lua.LState) *lua.LTable {
	return fns.addTo(l, l.CreateTable(0, len(fns)))
}

// addTo makes the functions, in an order that does not change from run to run.
func (fns functions) addTo(l *lua.LState, t *lua.LTable) *lua.LTable {
	for _, name := range slices.Sorted(maps.Keys(fns)) {
		t.RawSetString(name, named(l, name, fns[name]))
	}
	return t
}

func named(l *lua.LState, name string, fn lua.LGFunction) *lua.LFunction {
	return l.NewClosure(fn, lua.LString(name))
}

// functionName returns the name that [named] gave to the running function.
func functionName(l *lua.LState) string { return l.Get(lua.UpvalueIndex(1)).String() }

// NewEnv returns the globals of a new owner. Nothing in them leads to another
// owner's, to a file or to the process.
func NewEnv(l *lua.LState) *lua.LTable {
	lib := threadOf(l).task.vm.library
	env := clone(l, lib.globals)
	for _, name := range lib.modules {
		env.RawSetString(name, clone(l, lib.globals.RawGetString(name).(*lua.LTable)))
	}
	randomFunctions().addTo(l, env.RawGetString("math").(*lua.LTable))
	env.RawSetString("_G", env)
	env.RawSetString("loadstring", named(l, "loadstring", func(l *lua.LState) int { return loadString(l, env) }))
	return env
}
