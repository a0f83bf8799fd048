package compiler

import lua "github.com/yuin/gopher-lua"

const unaryPriority = 7

// priority returns how tightly a binary operator holds each operand, or zeros.
func priority(op kind) (left, right int) {
	switch op {
	case "or":
		return 1, 1
	case "and":
		return 2, 2
	case "==", "~=", "<", "<=", ">", ">=":
		return 3, 3
	case "..":
		return 4, 3
	case "+", "-":
		return 5, 5
	case "*", "/", "%":
		return 6, 6
	case "^":
		return 8, 7
	}
	return 0, 0
}

func text(s string) expr { return &constant{value: lua.LString(s)} }

func (p *parser) expressions() []expr {
	list := []expr{p.expression()}
	for p.accept(",") {
		list = append(list, p.expression())
	}
	return list
}

func (p *parser) expression() expr { return p.tighterThan(0) }

func (p *parser) tighterThan(limit int) expr {
	p.depth.enter(p.token.line)
	defer p.depth.leave()
	e := p.operand()
	for {
		left, right := priority(p.token.kind)
		if left <= limit {
			return e
		}
		op := p.advance()
		e = &binary{op: op.kind, left: e, right: p.tighterThan(right), line: op.line}
	}
}

func (p *parser) operand() expr {
	switch p.token.kind {
	case nameToken, "(":
		e, _ := p.chain()
		return e
	case stringToken:
		return text(p.advance().text)
	case numberToken:
		return &constant{value: lua.LNumber(p.advance().number)}
	case "nil":
		p.advance()
		return &constant{value: lua.LNil}
	case "true", "false":
		return &constant{value: lua.LBool(p.advance().kind == "true")}
	case "not", "-", "#":
		op := p.advance()
		return &unary{op: op.kind, operand: p.tighterThan(unaryPriority), line: op.line}
	case "{":
		return p.table()
	case "function":
		return p.functionBody(p.advance(), false)
	case "...":
		if line := p.advance().line; !p.function.variadic {
			fail(line, "cannot use '...' outside a vararg function")
		}
		return &varargs{}
	case "if":
		refuse(p.token.line, "if-expression", "use an 'if' statement")
	}
	p.expected("expression")
	return nil
}

// chain reads a name or a parenthesis, and the indexes and calls after it.
func (p *parser) chain() (e expr, assignable bool) {
	switch first := p.token; {
	case p.accept(nameToken):
		e, assignable = p.resolve(first), true
	case p.accept("("):
		if e = p.expression(); isMultiple(e) {
			e = &single{inner: e}
		}
		p.expectClosing(")", first)
	default:
		p.expected("statement")
	}
	for {
		switch next := p.token; {
		case p.accept("."):
			e, assignable = p.member(e), true
		case p.accept("["):
			e, assignable = &index{object: e, key: p.expression(), line: next.line}, true
			p.expectClosing("]", next)
		case p.accept(":"):
			e, assignable = p.call(e, p.expect(nameToken).text), false
		case next.kind == "(" || next.kind == "{" || next.kind == stringToken:
			e, assignable = p.call(e, ""), false
		default:
			return e, assignable
		}
	}
}

func (p *parser) member(object expr) expr {
	name := p.expect(nameToken)
	return &index{object: object, key: text(name.text), line: name.line}
}

func (p *parser) call(callee expr, method string) expr {
	c := &call{callee: callee, method: method, line: p.token.line}
	switch opener := p.token; opener.kind {
	case "{", stringToken:
		c.args = []expr{p.operand()}
	case "(":
		if opener.line != p.lastLine {
			fail(opener.line, "ambiguous syntax: '(' could begin a statement or a call's arguments; put ';' before it")
		}
		if p.advance(); p.token.kind != ")" {
			c.args = p.expressions()
		}
		p.expectClosing(")", opener)
	default:
		p.expected("function arguments")
	}
	return c
}

func (p *parser) table() expr {
	opener, t := p.advance(), new(table)
	for p.token.kind != "}" {
		f := field{line: p.token.line}
		if p.accept("[") {
			f.key = p.expression()
			p.expect("]")
			p.expect("=")
		} else if p.token.kind == nameToken && p.peek() == "=" {
			f.key = text(p.advance().text)
			p.advance()
		}
		f.value = p.expression()
		if t.fields = append(t.fields, f); !p.accept(",") && !p.accept(";") {
			break
		}
	}
	p.expectClosing("}", opener)
	return t
}
