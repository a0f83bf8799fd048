package compiler

import (
	"fmt"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// A parser builds the tree, and resolves names as it goes.
type parser struct {
	lexer    lexer
	token    token // The next one.
	lastLine int   // Where the one before it ended.
	depth    nesting
	function *function
	scope    []*variable
}

func parse(source string) *function {
	p := parser{lexer: newLexer(source), function: &function{variadic: true}}
	p.advance()
	p.function.body = p.block()
	p.function.lastLine = p.expect(endOfFile).line
	return p.function
}

func (p *parser) advance() token {
	t := p.token
	p.lastLine = p.lexer.line
	p.token = p.lexer.scan()
	return t
}

// peek returns the kind of the token after the next.
func (p *parser) peek() kind {
	ahead := p.lexer
	return ahead.scan().kind
}

func (p *parser) accept(k kind) bool {
	if p.token.kind != k {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expected(what string) {
	fail(p.token.line, "%s expected near '%.40s'", what, p.token.text)
}

func (p *parser) expect(k kind) token {
	if p.token.kind != k {
		p.expected("'" + k + "'")
	}
	return p.advance()
}

func (p *parser) expectClosing(k kind, opener token) {
	if p.token.kind != k && p.token.line != opener.line {
		p.expected(fmt.Sprintf("'%s' (to close '%s' at line %d)", k, opener.kind, opener.line))
	}
	p.expect(k)
}

func (p *parser) refuseAnnotation() {
	if p.token.kind == ":" {
		refuse(p.token.line, "type annotation", "remove it")
	}
}

// newVariable reads the name of a local, which is not in scope yet.
func (p *parser) newVariable() *variable {
	v := &variable{name: p.expect(nameToken).text, owner: p.function}
	p.refuseAnnotation()
	return v
}

func (p *parser) newVariables() []*variable {
	variables := []*variable{p.newVariable()}
	for p.accept(",") {
		variables = append(variables, p.newVariable())
	}
	return variables
}

func (p *parser) bind(variables ...*variable) {
	if p.scope = append(p.scope, variables...); len(p.scope) > 4*maxRegisters {
		fail(p.token.line, "too many local variables") // Or else to resolve names would take quadratic time.
	}
}

func (p *parser) resolve(name token) expr {
	for _, v := range slices.Backward(p.scope) {
		if v.name == name.text {
			v.captured = v.captured || v.owner != p.function
			return v
		}
	}
	return &global{name: name.text, line: name.line}
}

func (p *parser) atBlockEnd() bool {
	switch p.token.kind {
	case "end", "else", "elseif", "until", endOfFile:
		return true
	}
	return false
}

// block reads statements in a scope of their own, which begins with some variables.
func (p *parser) block(variables ...*variable) block {
	outer := len(p.scope)
	p.bind(variables...)
	body := p.statements()
	p.scope = p.scope[:outer]
	return body
}

func (p *parser) statements() (body block) {
	p.depth.enter(p.token.line)
	defer p.depth.leave()
	for !p.atBlockEnd() {
		if p.accept(";") {
			continue
		}
		first := p.token
		body = append(body, statement{p.statement(), first.line})
		if first.kind == "return" {
			p.accept(";")
			break
		}
	}
	return body
}

func (p *parser) statement() stmt {
	switch opener := p.token; {
	case opener.kind == nameToken:
		return p.callOrAssignment()
	case p.accept("local"):
		return p.local()
	case p.accept("if"):
		return p.ifChain(opener)
	case p.accept("return"):
		if p.atBlockEnd() || p.token.kind == ";" {
			return &result{}
		}
		return &result{values: p.expressions()}
	case p.accept("function"):
		return p.namedFunction(opener)
	case p.accept("for"):
		return p.forLoop(opener)
	case p.accept("while"):
		return &whileLoop{clause: clause{p.expression(), p.doBlock(opener)}}
	case p.accept("repeat"):
		return p.repeatLoop(opener)
	case p.accept("break"):
		return &breakLoop{}
	case opener.kind == "do":
		return &doBlock{body: p.doBlock(opener)}
	}
	return p.callOrAssignment()
}

func (p *parser) doBlock(opener token, variables ...*variable) block {
	p.expect("do")
	body := p.block(variables...)
	p.expectClosing("end", opener)
	return body
}

func (p *parser) local() stmt {
	if opener := p.token; p.accept("function") {
		v := p.newVariable()
		p.bind(v)
		return &declare{variables: []*variable{v}, values: []expr{p.functionBody(opener, false)}}
	}
	s := &declare{variables: p.newVariables()}
	if p.accept("=") {
		s.values = p.expressions()
	}
	p.bind(s.variables...)
	return s
}

func (p *parser) ifChain(opener token) stmt {
	s := new(ifChain)
	for more := true; more; more = p.accept("elseif") {
		condition := p.expression()
		p.expect("then")
		s.clauses = append(s.clauses, clause{condition, p.block()})
	}
	if p.accept("else") {
		s.otherwise = p.block()
	}
	p.expectClosing("end", opener)
	return s
}

func (p *parser) repeatLoop(opener token) stmt {
	outer := len(p.scope)
	s := &repeatLoop{clause: clause{body: p.statements()}}
	p.expectClosing("until", opener)
	s.condition = p.expression() // It sees the body's locals.
	p.scope = p.scope[:outer]
	return s
}

func (p *parser) forLoop(opener token) stmt {
	s := &forLoop{variables: p.newVariables()}
	if s.numeric = len(s.variables) == 1 && p.accept("="); s.numeric {
		first := p.expression()
		p.expect(",")
		s.values = []expr{first, p.expression(), &constant{value: lua.LNumber(1)}}
		if p.accept(",") {
			s.values[2] = p.expression()
		}
	} else {
		p.expect("in")
		s.values = p.expressions()
	}
	s.body = p.doBlock(opener, s.variables...)
	return s
}

func (p *parser) namedFunction(opener token) stmt {
	target := p.resolve(p.expect(nameToken))
	for p.accept(".") {
		target = p.member(target)
	}
	method := p.accept(":")
	if method {
		target = p.member(target)
	}
	return &assign{targets: []expr{target}, values: []expr{p.functionBody(opener, method)}}
}

func (p *parser) functionBody(opener token, method bool) *function {
	outer, f := p.function, &function{line: opener.line}
	if p.function = f; method {
		f.params = []*variable{{name: "self", owner: f}}
	}
	if p.token.kind == "<" {
		refuse(p.token.line, "generic type parameters", "remove them")
	}
	p.expect("(")
	for more := p.token.kind != ")"; more; more = !f.variadic && p.accept(",") {
		if f.variadic = p.accept("..."); !f.variadic {
			f.params = append(f.params, p.newVariable())
		}
	}
	p.refuseAnnotation()
	p.expect(")")
	p.refuseAnnotation()
	f.body, f.lastLine = p.block(f.params...), p.token.line
	p.expectClosing("end", opener)
	p.function = outer
	return f
}

func (p *parser) callOrAssignment() stmt {
	first := p.token
	e, assignable := p.chain()
	if p.token.kind != "=" && p.token.kind != "," {
		if c, ok := e.(*call); ok {
			return c
		}
		p.refuseStatement(first)
	}
	s := new(assign)
	for {
		if !assignable {
			fail(p.token.line, "only a variable or a field can be assigned to")
		}
		if s.targets = append(s.targets, e); !p.accept(",") {
			break
		}
		e, assignable = p.chain()
	}
	p.expect("=")
	s.values = p.expressions()
	return s
}

// refuseStatement explains a name that begins neither a call nor an assignment.
func (p *parser) refuseStatement(first token) {
	switch first.text {
	case "continue":
		refuse(first.line, "'continue' statement", "put the rest of the loop in an 'if'")
	case "type", "export":
		if p.token.kind == nameToken {
			refuse(first.line, "type declaration", "remove it")
		}
	case "goto":
		fail(first.line, "'goto' statements are in neither Luau nor Lua 5.1")
	}
	p.expected("assignment or call")
}
