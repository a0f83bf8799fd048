package vm

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"
)

const stackOverflow = "stack overflow"

// Error is a Lua error.
type Error struct {
	// Value is what was thrown. Like any Lua value, it may be touched only under the lock.
	Value lua.LValue

	where, text string // For a Value that is not a string.
	cause       error
}

func (e *Error) Error() string {
	if s, ok := asString(e.Value); ok {
		return s
	}
	return e.where + cmp.Or(e.text, fmt.Sprintf("(error object is a %s value)", e.Value.Type()))
}

func (e *Error) Unwrap() error { return e.cause }

// Throw raises err as a Lua error, adding no position. An [*Error] keeps its value.
func Throw(l *lua.LState, err error) {
	thrown, ok := err.(*Error) //nolint:errorlint // A wrapper's text must not be lost.
	if !ok {
		thrown = &Error{Value: lua.LString(err.Error()), cause: err}
	}
	// Going through l.Error closes the stack's upvalues, so that closures do not keep it alive.
	l.Panic = func(*lua.LState) { panic(thrown) }
	l.Error(lua.LNil, 0)
}

// raise throws a message, with the position of the Lua code that is running.
func raise(l *lua.LState, format string, args ...any) {
	Throw(l, &Error{Value: lua.LString(Where(l) + fmt.Sprintf(format, args...))})
}

func (t *thread) errorHere(cause error) *Error {
	return &Error{Value: lua.LString(Where(t.state) + cause.Error()), cause: cause}
}

// failure makes an Error of a panic on t, whose frames are still in place.
func (t *thread) failure(thrown any) *Error {
	err, _ := thrown.(*Error)
	if why := t.task.check(); why != nil && (err == nil || !errors.Is(err, why)) {
		return t.errorHere(why)
	}
	switch thrown := thrown.(type) {
	case *Error:
		if _, isString := asString(thrown.Value); !isString && thrown.where == "" {
			thrown.where = Where(t.state)
		}
		return thrown
	case *lua.ApiError:
		if message, ok := thrown.Object.(lua.LString); ok {
			return &Error{Value: lua.LString(t.reword(string(message)))}
		}
		return &Error{Value: thrown.Object}
	}
	if thrown == "lua callstack overflow" {
		return t.errorHere(errors.New(stackOverflow))
	}
	return t.errorHere(fmt.Errorf("internal error: %v", thrown))
}

// describe words an error that is not a string now, while the lock is held.
func (t *thread) describe(err *Error) *Error {
	l := t.state
	if show := l.GetMetaField(err.Value, "__tostring"); show != lua.LNil {
		if results, _ := t.call(show, []lua.LValue{err.Value}); len(results) > 0 {
			err.text, _ = asString(results[0])
		}
	} else if table, ok := err.Value.(*lua.LTable); ok {
		err.text, _ = asString(table.RawGetString("message"))
	}
	return err
}

type rewording struct {
	from *regexp.Regexp
	to   string
}

// rewordings turns the interpreter's messages into Luau's.
var rewordings = sync.OnceValue(func() []rewording {
	return []rewording{
		{regexp.MustCompile(`attempt to index a non-table object\((\w+)\) with key `), "attempt to index $1 with "},
		{regexp.MustCompile(`cannot perform (\w+) operation between (\w+) and (\w+)$`), "attempt to perform arithmetic ($1) on $2 and $3"},
		{regexp.MustCompile(`__unm undefined$`), "attempt to perform arithmetic (unm) on a value that is not a number"},
		{regexp.MustCompile(`registry overflow$`), stackOverflow},
		{regexp.MustCompile(`(bad argument #\d+) to main chunk`), "$1"},
	}
})

func (t *thread) reword(message string) string {
	if t.where(0) == "" {
		message = strings.TrimPrefix(message, " ") // It stood after a position that is not there.
	}
	if where, ok := strings.CutSuffix(message, "attempt to call a non-function object"); ok {
		return where + "attempt to call " + callee(t.state)
	}
	for _, r := range rewordings() {
		message = r.from.ReplaceAllString(message, r.to)
	}
	return message
}

// callee describes the value that l failed to call.
func callee(l *lua.LState) string {
	info, ok := l.GetStack(0)
	if !ok {
		return fmt.Sprintf("a %s value", l.Get(1).Type())
	}
	fn, _ := l.GetInfo("f", info, lua.LNil)
	if proto := fn.(*lua.LFunction).Proto; proto != nil {
		next, _ := frameField(l, "Pc")
		for _, call := range proto.DbgCalls {
			if call.Pc == next-1 {
				register := int(proto.Code[call.Pc] >> 18 & 0xff)
				return strings.TrimSuffix(fmt.Sprintf("a %s value ('%s')", l.Get(register+1).Type(), call.Name), " ('?')")
			}
		}
	}
	return "a value that is not a function"
}
