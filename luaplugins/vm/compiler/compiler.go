// Package compiler turns the part of Luau that is also Lua 5.1 into bytecode for
// gopher-lua's interpreter.
//
// It replaces gopher-lua's compiler, which gets wrong multiple assignment, calls
// whose result is assigned to a parameter, some uses of "and" and "or", the scope of
// loop variables and of "local f = function", long table constructors and the
// closing of upvalues at "break". Like Luau's, it makes no tail calls.
//
// It may import luaplugins/vm/number and internal.
package compiler

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"
)

// Operators are Go functions that stand in for instructions which the interpreter
// gets wrong, or cannot be made to check. Compiled code holds them as constants.
type Operators struct {
	Concat  *lua.LFunction // (a, b, ...) gives a .. b .. ...
	Length  *lua.LFunction // (v) gives #v
	Store   *lua.LFunction // (t, k, v) does t[k] = v
	Range   *lua.LFunction // (first, last, step) gives the three as numbers
	Iterate *lua.LFunction // (what follows "in") gives the function, state and control
}

// Error is a fault in the source.
type Error struct {
	Name    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Name, e.Line, e.Message) }

// Compile compiles a chunk, which may begin with a byte order mark and a #! line.
func Compile(name, source string, operators *Operators) (proto *lua.FunctionProto, err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *Error:
			thrown.Name, err = name, thrown
		default:
			panic(thrown)
		}
	}()
	return generate(&chunk{name: name, operators: operators}, parse(source)).proto, nil
}

func fail(line int, format string, args ...any) {
	panic(&Error{Line: line, Message: fmt.Sprintf(format, args...)})
}

func refuse(line int, construct, remedy string) {
	fail(line, "Luau-only syntax is not supported: %s; %s", construct, remedy)
}

// nesting bounds a recursion over the source, as Luau does.
type nesting int

func (n *nesting) enter(line int) {
	if *n++; *n > 1000 {
		fail(line, "code is nested too deeply")
	}
}

func (n *nesting) leave() { *n-- }
