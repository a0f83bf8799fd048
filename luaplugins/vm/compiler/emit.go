package compiler

import (
	"reflect"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// The limits of the instruction format.
const (
	maxRegisters = 250
	maxUpvalues  = 255
	constantBit  = 1 << 8 // In B or C, marks a constant rather than a register.
	maxB         = 1<<9 - 1
	maxBx        = 1<<18 - 1
	jumpBias     = maxBx >> 1
)

// all, as a count of values, means as many as there are.
const all = lua.MultRet

// A chunk is what the functions of one source share.
type chunk struct {
	name      string
	operators *Operators
	depth     nesting
}

// A generator writes the bytecode of one function.
//
// Registers are a stack, with the locals at the bottom. The interpreter erases
// whatever lies above the results of a call or of "...", so those go on top.
type generator struct {
	*chunk
	function  *function
	proto     *lua.FunctionProto
	constants map[lua.LValue]int
	upvalues  []*variable
	locals    []*variable
	loop      *loop
	free      int // The first unused register.
	line      int // For the next instruction.
}

func generate(c *chunk, f *function) *generator {
	g := &generator{chunk: c, function: f, line: f.line, constants: map[lua.LValue]int{}}
	g.proto = &lua.FunctionProto{SourceName: c.name, LineDefined: f.line, LastLineDefined: f.lastLine}
	if f.variadic {
		g.proto.IsVarArg = lua.VarArgIsVarArg
	}
	g.bind(f.params, g.reserve(len(f.params)))
	g.statements(f.body)
	g.at(f.lastLine).emit(lua.OP_RETURN, 0, 1, 0)
	g.proto.NumParameters, g.proto.NumUpvalues = uint8(len(f.params)), uint8(len(g.upvalues))
	setStringConstants(g.proto)
	return g
}

// setStringConstants fills the one field of a prototype that the interpreter
// needs and does not export: a copy of the constants as Go strings.
func setStringConstants(proto *lua.FunctionProto) {
	texts := make([]string, len(proto.Constants))
	for i, value := range proto.Constants {
		s, _ := value.(lua.LString)
		texts[i] = string(s)
	}
	field := reflect.ValueOf(proto).Elem().FieldByName("stringConstants")
	reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Set(reflect.ValueOf(texts))
}

func (g *generator) at(line int) *generator {
	g.line = line
	return g
}

func (g *generator) here() int { return len(g.proto.Code) }

// emit adds an instruction. Bx is given as b, with c zero.
func (g *generator) emit(op, a, b, c int) {
	g.proto.Code = append(g.proto.Code, uint32(op)<<26|uint32(a<<18|c<<9|b))
	g.proto.DbgSourcePositions = append(g.proto.DbgSourcePositions, g.line)
}

// jumps are the places of instructions that wait for their target.
type jumps []int

func (g *generator) jump(op, a int) jumps {
	g.emit(op, a, 0, 0)
	return jumps{g.here() - 1}
}

func (g *generator) aim(list jumps, target int) {
	for _, at := range list {
		distance := target - at - 1
		if max(distance, -distance) > jumpBias {
			fail(g.line, "control structure too long")
		}
		g.proto.Code[at] |= uint32(distance + jumpBias)
	}
}

func (g *generator) land(list jumps) { g.aim(list, g.here()) }

// reserve takes n registers and returns the first.
func (g *generator) reserve(n int) int {
	if g.free += n; g.free > maxRegisters {
		fail(g.line, "too many local variables, or an expression that is too complex")
	}
	g.proto.NumUsedRegisters = max(g.proto.NumUsedRegisters, uint8(g.free))
	return g.free - n
}

// bind gives variables the registers from first on.
func (g *generator) bind(variables []*variable, first int) {
	for i, v := range variables {
		v.register = first + i
	}
	g.locals = append(g.locals, variables...)
}

func (g *generator) constant(value lua.LValue) int {
	i, ok := g.constants[value]
	if !ok {
		if i = len(g.proto.Constants); i > maxBx {
			fail(g.line, "too many constants")
		}
		g.constants[value], g.proto.Constants = i, append(g.proto.Constants, value)
	}
	return i
}

func (g *generator) upvalue(v *variable) int {
	if i := slices.Index(g.upvalues, v); i >= 0 {
		return i
	}
	if g.upvalues = append(g.upvalues, v); len(g.upvalues) > maxUpvalues {
		fail(g.line, "too many upvalues")
	}
	return len(g.upvalues) - 1
}

// registerOf returns where e is, if it is a local of this function.
func (g *generator) registerOf(e expr) (register int, ok bool) {
	if v, ok := e.(*variable); ok && v.owner == g.function {
		return v.register, true
	}
	return 0, false
}
