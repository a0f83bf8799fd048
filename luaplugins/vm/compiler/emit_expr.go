package compiler

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// push evaluates e into a new register, and returns that.
func (g *generator) push(e expr) int {
	g.depth.enter(g.line)
	defer g.depth.leave()
	if g.compute(e, g.free) {
		return g.reserve(1)
	}
	switch e := e.(type) {
	case *call, *varargs:
		g.pushMultiple(e, 1)
	case *single:
		g.push(e.inner)
	case *table:
		g.pushTable(e)
	case *unary:
		g.operate(g.operators.Length, []expr{e.operand}, 1, e.line)
	case *binary:
		g.pushBinary(e)
	}
	return g.free - 1
}

// compute evaluates e into any register, even one that e reads. It declines
// the expressions that need the top of the stack to work in.
func (g *generator) compute(e expr, to int) (done bool) {
	free := g.free
	switch e := e.(type) {
	case *constant:
		g.emit(lua.OP_LOADK, to, g.constant(e.value), 0)
	case *variable:
		g.read(e, to)
	case *global:
		g.at(e.line).emit(lua.OP_GETGLOBAL, to, g.constant(lua.LString(e.name)), 0)
	case *index:
		object, key := g.register(e.object), g.operand(e.key)
		g.at(e.line).emit(byKey(e.key, lua.OP_GETTABLEKS, lua.OP_GETTABLE), to, object, key)
	case *function:
		g.closure(e, to)
	case *unary:
		op := lua.OP_NOT
		switch e.op {
		case "#":
			return false
		case "-":
			op = lua.OP_UNM
		}
		operand := g.register(e.operand)
		g.at(e.line).emit(op, to, operand, 0)
	case *binary:
		i := slices.Index([]kind{"+", "-", "*", "/", "%", "^"}, e.op)
		if i < 0 {
			return false
		}
		left, right := g.operand(e.left), g.operand(e.right)
		g.at(e.line).emit(lua.OP_ADD+i, to, left, right)
	default:
		return false
	}
	g.free = free
	return true
}

func (g *generator) read(v *variable, to int) {
	if from, ok := g.registerOf(v); ok {
		g.emit(lua.OP_MOVE, to, from, 0)
	} else {
		g.emit(lua.OP_GETUPVAL, to, g.upvalue(v), 0)
	}
}

// register returns a register that holds e, a new one unless e is a local.
func (g *generator) register(e expr) int {
	if register, ok := g.registerOf(e); ok {
		return register
	}
	return g.push(e)
}

// operand is register, for a place in an instruction that can also name a constant.
func (g *generator) operand(e expr) int {
	if c, ok := e.(*constant); ok {
		if i := g.constant(c.value); i < constantBit {
			return i | constantBit
		}
	}
	return g.register(e)
}

func constantOf[T lua.LValue](e expr) (value T, ok bool) {
	if c, isConstant := e.(*constant); isConstant {
		value, ok = c.value.(T)
	}
	return value, ok
}

// byKey chooses the faster of two instructions if a key is known to be a string.
func byKey(key expr, forString, forAny int) int {
	if _, ok := constantOf[lua.LString](key); ok {
		return forString
	}
	return forAny
}

func (g *generator) closure(f *function, to int) {
	inner := generate(g.chunk, f)
	if len(g.proto.FunctionPrototypes) > maxBx {
		fail(f.line, "too many functions")
	}
	g.at(f.line).emit(lua.OP_CLOSURE, to, len(g.proto.FunctionPrototypes), 0)
	g.proto.FunctionPrototypes = append(g.proto.FunctionPrototypes, inner.proto)
	for _, v := range inner.upvalues {
		g.read(v, 0) // These are not run: they tell OP_CLOSURE what to capture.
	}
}

func (g *generator) pushBinary(e *binary) {
	switch e.op {
	case "and", "or":
		g.free = g.push(e.left)
		decided := g.test(g.free, e.op == "or")
		g.push(e.right)
		g.land(decided)
	case "..":
		g.pushConcat(e)
	default:
		holds, to := g.branch(e, true), g.reserve(1)
		g.emit(lua.OP_LOADBOOL, to, 0, 1)
		g.land(holds)
		g.emit(lua.OP_LOADBOOL, to, 1, 0)
	}
}

// pushConcat joins a whole chain at once.
func (g *generator) pushConcat(e *binary) {
	base, rest := g.push(&constant{value: g.operators.Concat}), expr(e)
	for link, ok := e, true; ok && link.op == ".."; link, ok = rest.(*binary) {
		g.push(link.left)
		rest = link.right
	}
	g.push(rest)
	g.at(e.line).invoke(base, false, 1)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (g *generator) test(register int, when bool) jumps {
	g.emit(lua.OP_TEST, register, 0, bit(when))
	return g.jump(lua.OP_JMP, 0)
}

// branch evaluates a condition, and returns the jumps that are taken if its truth is when.
func (g *generator) branch(e expr, when bool) jumps {
	g.depth.enter(g.line)
	defer g.depth.leave()
	defer func(free int) { g.free = free }(g.free)
	switch e := e.(type) {
	case *unary:
		if e.op == "not" {
			return g.branch(e.operand, !when)
		}
	case *binary:
		switch e.op {
		case "and", "or":
			decisive := e.op == "or"
			early, late := g.branch(e.left, decisive), g.branch(e.right, when)
			if when == decisive {
				return append(early, late...)
			}
			g.land(early)
			return late
		case "==", "~=", "<", "<=", ">", ">=":
			return g.compare(e, when)
		}
	}
	return g.test(g.register(e), when)
}

func (g *generator) compare(e *binary, when bool) jumps {
	op, left, right := lua.OP_EQ, g.operand(e.left), g.operand(e.right)
	switch e.op {
	case "~=":
		when = !when
	case "<":
		op = lua.OP_LT
	case "<=":
		op = lua.OP_LE
	case ">":
		op, left, right = lua.OP_LT, right, left
	case ">=":
		op, left, right = lua.OP_LE, right, left
	}
	g.at(e.line).emit(op, bit(when), left, right)
	return g.jump(lua.OP_JMP, 0)
}

// pushAll pushes every value of a list, and reports whether only the run will tell how many.
func (g *generator) pushAll(list []expr) (open bool) {
	for i, e := range list {
		if i == len(list)-1 && isMultiple(e) {
			g.pushMultiple(e, all)
			return true
		}
		g.push(e)
	}
	return false
}

// pushExactly pushes count values of a list, dropping the rest or adding nils.
func (g *generator) pushExactly(list []expr, count int) {
	end := g.free + count
	for i, e := range list {
		if i == len(list)-1 && isMultiple(e) {
			g.pushMultiple(e, max(0, end-g.free))
		} else {
			g.push(e)
		}
	}
	if g.free < end {
		g.emit(lua.OP_LOADNIL, g.reserve(end-g.free), end-1, 0)
	}
	g.free = end
}

// pushMultiple pushes count values of a call or of "...".
func (g *generator) pushMultiple(e expr, count int) {
	c, ok := e.(*call)
	if !ok {
		g.emit(lua.OP_VARARG, g.reserve(max(0, count)), count+1, 0)
		return
	}
	base, name := g.free, c.method
	if c.method == "" {
		g.push(c.callee)
		name = nameOf(c.callee)
	} else {
		object, key := g.register(c.callee), g.operand(text(c.method))
		g.free = base
		g.at(c.line).emit(lua.OP_SELF, g.reserve(2), object, key)
	}
	open := g.pushAll(c.args)
	g.proto.DbgCalls = append(g.proto.DbgCalls, lua.DbgCall{Name: name, Pc: g.here()})
	g.at(c.line).invoke(base, open, count)
}

// nameOf returns what error messages call a function.
func nameOf(e expr) string {
	switch e := e.(type) {
	case *variable:
		return e.name
	case *global:
		return e.name
	case *index:
		if key, ok := constantOf[lua.LString](e.key); ok && key != "" {
			return string(key)
		}
	}
	return "?"
}

// span is how instructions give the number of registers from base to the top.
func (g *generator) span(base int, open bool) int {
	if open {
		return 0
	}
	return g.free - base
}

// invoke calls the function at base with all above it, and leaves count results in their place.
func (g *generator) invoke(base int, open bool, count int) {
	g.emit(lua.OP_CALL, base, g.span(base, open), count+1)
	g.free = base
	g.reserve(max(0, count))
}

// operate pushes the results of an operator. Like an instruction, it reads its
// local operands only after the others have been evaluated.
func (g *generator) operate(operator *lua.LFunction, operands []expr, count, line int) {
	base := g.push(&constant{value: operator})
	for _, e := range operands {
		if _, ok := g.registerOf(e); ok {
			g.reserve(1)
		} else {
			g.push(e)
		}
	}
	for i, e := range operands {
		if from, ok := g.registerOf(e); ok {
			g.emit(lua.OP_MOVE, base+1+i, from, 0)
		}
	}
	g.at(line).invoke(base, false, count)
}

func (g *generator) pushTable(t *table) {
	keyed := 0
	for _, f := range t.fields {
		keyed += bit(f.key != nil)
	}
	listed := len(t.fields) - keyed
	if len(t.fields) == 0 {
		keyed = 1 // Given no size, the interpreter would make room for 32 keys at the first.
	}
	base, batch := g.reserve(1), 0
	g.emit(lua.OP_NEWTABLE, base, min(listed, maxB), min(keyed, maxB))
	flush := func(open bool) {
		count := max(0, g.span(base, open)-1)
		if batch++; batch <= maxB {
			g.emit(lua.OP_SETLIST, base, count, batch)
		} else {
			g.emit(lua.OP_SETLIST, base, count, 0)
			g.emit(0, 0, batch, 0)
		}
		g.free = base + 1
	}
	for i, f := range t.fields {
		if g.free-base > lua.FieldsPerFlush {
			flush(false)
		}
		switch free := g.free; {
		case f.key != nil:
			key, value := g.operand(f.key), g.operand(f.value)
			g.at(f.line).emit(byKey(f.key, lua.OP_SETTABLEKS, lua.OP_SETTABLE), base, key, value)
			g.free = free
		case i == len(t.fields)-1 && isMultiple(f.value):
			g.pushMultiple(f.value, all)
			flush(true)
		default:
			g.push(f.value)
		}
	}
	if g.free > base+1 {
		flush(false)
	}
}
