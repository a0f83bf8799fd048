package compiler

import lua "github.com/yuin/gopher-lua"

// An expr is one of the types in the first list below, and a stmt one of those in the second.
type (
	expr interface{ isExpr() }
	stmt interface{ isStmt() }

	exprNode struct{}
	stmtNode struct{}
)

func (exprNode) isExpr() {}
func (stmtNode) isStmt() {}

type (
	constant struct {
		exprNode
		value lua.LValue
	}
	varargs struct{ exprNode }
	// variable is a local. Every mention of it is the same pointer.
	variable struct {
		exprNode
		name     string
		owner    *function
		captured bool // By an inner function.
		register int  // Set by the generator.
	}
	global struct {
		exprNode
		name string
		line int
	}
	index struct {
		exprNode
		object, key expr
		line        int
	}
	call struct {
		exprNode
		stmtNode
		callee expr   // With a method, the object.
		method string // Or "".
		args   []expr
		line   int
	}
	// single is a call or varargs in parentheses.
	single struct {
		exprNode
		inner expr
	}
	unary struct {
		exprNode
		op      kind
		operand expr
		line    int
	}
	binary struct {
		exprNode
		op          kind
		left, right expr
		line        int
	}
	table struct {
		exprNode
		fields []field
	}
	function struct {
		exprNode
		params         []*variable
		variadic       bool
		body           block
		line, lastLine int
	}
)

type field struct {
	key, value expr // An item of the list has no key.
	line       int
}

type (
	declare struct {
		stmtNode
		variables []*variable
		values    []expr
	}
	assign struct {
		stmtNode
		targets, values []expr
	}
	doBlock struct {
		stmtNode
		body block
	}
	ifChain struct {
		stmtNode
		clauses   []clause
		otherwise block
	}
	whileLoop struct {
		stmtNode
		clause
	}
	repeatLoop struct {
		stmtNode
		clause
	}
	forLoop struct {
		stmtNode
		numeric   bool
		variables []*variable
		values    []expr // If numeric, three.
		body      block
	}
	breakLoop struct{ stmtNode }
	result    struct {
		stmtNode
		values []expr
	}
)

type clause struct {
	condition expr
	body      block
}

type block []statement

type statement struct {
	stmt
	line int
}

// isMultiple reports whether e can have any number of values.
func isMultiple(e expr) bool {
	switch e.(type) {
	case *call, *varargs:
		return true
	}
	return false
}
