package compiler

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// A scope is the generator's state where a block begins.
type scope struct{ locals, free int }

type loop struct {
	scope
	breaks jumps
}

func (g *generator) scope() scope { return scope{len(g.locals), g.free} }

// closeUpvalues detaches closures from the registers of the locals declared since s.
func (g *generator) closeUpvalues(s scope) {
	if slices.ContainsFunc(g.locals[s.locals:], func(v *variable) bool { return v.captured }) {
		g.emit(lua.OP_CLOSE, s.free, 0, 0)
	}
}

func (g *generator) leave(s scope) {
	g.closeUpvalues(s)
	g.locals, g.free = g.locals[:s.locals], s.free
}

func (g *generator) block(body block, variables ...*variable) {
	s := g.scope()
	g.bind(variables, g.reserve(len(variables)))
	g.statements(body)
	g.leave(s)
}

func (g *generator) statements(body block) {
	for _, s := range body {
		g.at(s.line).statement(s.stmt)
	}
}

func (g *generator) statement(s stmt) {
	switch s := s.(type) {
	case *call:
		g.pushMultiple(s, 0)
	case *declare:
		g.bind(s.variables, g.free) // First, for a local function to find itself.
		g.pushExactly(s.values, len(s.variables))
	case *assign:
		g.assign(s)
	case *doBlock:
		g.block(s.body)
	case *ifChain:
		g.ifChain(s)
	case *whileLoop:
		g.breakable(func() { g.whileLoop(s) })
	case *repeatLoop:
		g.breakable(func() { g.repeatLoop(s) })
	case *forLoop:
		g.breakable(func() { g.forLoop(s) })
	case *breakLoop:
		if g.loop == nil {
			fail(g.line, "no loop to break")
		}
		g.closeUpvalues(g.loop.scope)
		g.loop.breaks = append(g.loop.breaks, g.jump(lua.OP_JMP, 0)...)
	case *result:
		base := g.free
		open := g.pushAll(s.values)
		g.emit(lua.OP_RETURN, base, g.span(base-1, open), 0)
		g.free = base
	}
}

// temporary names a register, so that its value can be used as an expression.
func (g *generator) temporary(register int) expr {
	return &variable{owner: g.function, register: register}
}

// assign evaluates everything on both sides before it changes anything.
func (g *generator) assign(s *assign) {
	defer func(free int) { g.free = free }(g.free)
	if len(s.targets) == 1 && len(s.values) == 1 {
		g.store(s.targets[0], s.values[0])
		return
	}
	targets := slices.Clone(s.targets)
	for i, target := range targets {
		if t, ok := target.(*index); ok {
			targets[i] = &index{object: g.temporary(g.push(t.object)), key: g.temporary(g.push(t.key)), line: t.line}
		}
	}
	first := g.free
	g.pushExactly(s.values, len(targets))
	for i, target := range slices.Backward(targets) {
		g.store(target, g.temporary(first+i))
	}
}

func (g *generator) store(target, value expr) {
	switch target := target.(type) {
	case *index:
		g.operate(g.operators.Store, []expr{target.object, target.key, value}, 0, target.line)
	case *global:
		from := g.register(value)
		g.at(target.line).emit(lua.OP_SETGLOBAL, from, g.constant(lua.LString(target.name)), 0)
	case *variable:
		if to, ok := g.registerOf(target); !ok {
			g.emit(lua.OP_SETUPVAL, g.register(value), g.upvalue(target), 0)
		} else if !g.compute(value, to) {
			g.emit(lua.OP_MOVE, to, g.push(value), 0)
		}
	}
}

func (g *generator) ifChain(s *ifChain) {
	var done jumps
	for i, c := range s.clauses {
		skip := g.branch(c.condition, false)
		if g.block(c.body); i < len(s.clauses)-1 || len(s.otherwise) > 0 {
			done = append(done, g.jump(lua.OP_JMP, 0)...)
		}
		g.land(skip)
	}
	g.block(s.otherwise)
	g.land(done)
}

func (g *generator) breakable(emit func()) {
	outer := g.loop
	g.loop = &loop{scope: g.scope()}
	emit()
	g.land(g.loop.breaks)
	g.free, g.loop = g.loop.free, outer
}

func (g *generator) whileLoop(s *whileLoop) {
	start := g.here()
	done := g.branch(s.condition, false)
	g.block(s.body)
	g.aim(g.jump(lua.OP_JMP, 0), start)
	g.land(done)
}

func (g *generator) repeatLoop(s *repeatLoop) {
	start, body := g.here(), g.scope()
	g.statements(s.body)
	done := g.branch(s.condition, true)
	g.closeUpvalues(body)
	g.aim(g.jump(lua.OP_JMP, 0), start)
	g.land(done)
	g.leave(body)
}

func (g *generator) forLoop(s *forLoop) {
	base, line := g.free, g.line
	operator, enter := g.operators.Iterate, lua.OP_JMP
	if s.numeric {
		operator, enter = g.operators.Range, lua.OP_FORPREP
	}
	g.push(&constant{value: operator})
	g.pushExactly(s.values, 3)
	g.at(line).invoke(base, false, 3)

	entry := g.jump(enter, base)
	start := g.here()
	g.block(s.body, s.variables...)
	g.at(line).land(entry)
	if s.numeric {
		g.aim(g.jump(lua.OP_FORLOOP, base), start)
	} else {
		g.emit(lua.OP_TFORLOOP, base, 0, len(s.variables))
		g.aim(g.jump(lua.OP_JMP, 0), start)
	}
}
