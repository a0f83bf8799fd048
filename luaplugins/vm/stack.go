package vm

import (
	"fmt"
	"iter"
	"reflect"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// maxLevels bounds a walk down one stack, each step of which starts from the top.
const maxLevels = 1000

// A frame is a call in progress.
type frame struct {
	fn   *lua.LFunction
	line int
}

// where returns "file:line: ", or nothing for a Go function.
func (f frame) where() string {
	if f.fn.IsG {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", f.fn.Proto.SourceName, f.line)
}

// frames yields the calls that led to the running one, starting with it, through
// protected calls. Operators are calls too, but not to the author, so it skips them.
func (t *thread) frames() iter.Seq[frame] {
	return func(yield func(frame) bool) {
		for t := t; t != nil; t = t.caller {
			for level := range min(frameCount(t.state), maxLevels) {
				info, _ := t.state.GetStack(level)
				value, _ := t.state.GetInfo("fl", info, lua.LNil)
				if fn := value.(*lua.LFunction); !isOperator(fn) && !yield(frame{fn, info.CurrentLine}) {
					return
				}
			}
		}
	}
}

// where returns the position of the call that is level calls below the running one.
func (t *thread) where(level int) string {
	for f := range t.frames() {
		if level--; level < 0 {
			return f.where()
		}
	}
	return ""
}

// Where returns "file:line: " for the innermost Lua code that is running, if there is any.
func Where(l *lua.LState) string {
	for f := range threadOf(l).frames() {
		if !f.fn.IsG {
			return f.where()
		}
	}
	return ""
}

// frameField reads a number from the running call's record, which gopher-lua does not export.
func frameField(l *lua.LState, name string) (n int, ok bool) {
	frame := reflect.ValueOf(l).Elem().FieldByName("currentFrame")
	if frame.IsNil() {
		return 0, false
	}
	return int(frame.Elem().FieldByName(name).Int()), true
}

func frameCount(l *lua.LState) int {
	if index, ok := frameField(l, "Idx"); ok {
		return index + 1
	}
	return 0
}

func debugTraceback(l *lua.LState) int {
	const maxLines = 20
	out, level := builder{l: l}, optional(l, 2, intArg, 1)
	if message, ok := asString(l.Get(1)); ok {
		out.add(message + "\n")
	} else if l.Get(1) != lua.LNil {
		return push(l, l.Get(1))
	}
	for f := range threadOf(l).frames() {
		if level--; level < -maxLines {
			out.add("...\n")
			break
		}
		if level < 0 && !f.fn.IsG {
			out.add(strings.TrimSuffix(f.where(), ": ") + "\n")
		}
	}
	return out.push()
}
