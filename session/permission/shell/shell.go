// Package shell reads a command line as bash would, and says what it runs and
// which files it redirects to. Where it cannot know, it says so.
//
// It may import no other package of Maki.
package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Script is what a command line does.
type Script struct {
	Commands  []Command
	Redirects []Redirect
	// Doubt, if not empty, is why Commands and Redirects may not be all of it.
	Doubt string
}

// Command is a program that the line runs, directly or through another.
type Command struct {
	Words  []Word   // None if what runs cannot be known.
	Vars   []string // Assignments before it that could change what it does.
	Source string   // As it was written, if it was written on its own.
	Dirs   []string // Where it may run, from the starting folder.

	// Wraps says that it only runs another command, which is listed too.
	Wraps bool
	// Risk, if not empty, is an argument that makes it run or write something else.
	Risk string
}

// Redirect is a file that the shell opens.
type Redirect struct {
	Path  string // From the starting folder.
	Write bool
}

// Limits on the work of an analysis. Past them it gives up in doubt.
const (
	maxDepth    = 8
	maxNesting  = 200
	maxCommands = 2000
	maxDirs     = 8
)

// Analyze reads a command line.
func Analyze(source string) Script {
	a := new(analyzer)
	a.script(source, []string{"."})
	return a.Script
}

type analyzer struct {
	Script
	source string // Of the script being read, which may be inside another.
	depth  int
}

func (a *analyzer) doubt(reason string) {
	if a.Doubt == "" {
		a.Doubt = reason
	}
}

// unknown records that something runs which cannot be known.
func (a *analyzer) unknown(reason string) {
	a.doubt(reason)
	a.Commands = append(a.Commands, Command{})
}

func (a *analyzer) script(source string, dirs []string) []string {
	if a.depth >= maxDepth || nesting(source) > maxNesting {
		a.unknown("it is nested too deeply to follow")
		return dirs
	}
	outer := a.source
	a.source, a.depth = source, a.depth+1
	defer func() { a.source, a.depth = outer, a.depth-1 }()
	// Bash runs the statements before a syntax error, so they count.
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(source)) {
		if stmt != nil {
			_, dirs = a.stmt(stmt, dirs)
		}
		if err != nil { // No break: the iterator may go on regardless, which would panic.
			a.unknown("it could not be parsed")
		}
	}
	return dirs
}

// nesting bounds the depth of brackets, since each level rereads those within.
func nesting(source string) (deepest int) {
	depth := 0
	for _, c := range source {
		switch c {
		case '(':
			depth++
		case ')':
			depth = max(0, depth-1)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// stmt follows a statement that starts in one of dirs. It returns where the
// shell may be if the statement succeeds, and where it may be in any case. A
// nil list means anywhere.
func (a *analyzer) stmt(s *syntax.Stmt, dirs []string) (succeeded, anyway []string) {
	for _, r := range s.Redirs {
		a.redirect(r, dirs)
	}
	succeeded, anyway = dirs, dirs
	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		a.within(cmd, dirs)
		succeeded = a.call(cmd, s.Redirs, dirs)
		anyway = union(dirs, succeeded)
	case *syntax.BinaryCmd:
		left, leftAnyway := a.stmt(cmd.X, dirs)
		if cmd.Op != syntax.AndStmt {
			left = leftAnyway
		}
		succeeded, anyway = a.stmt(cmd.Y, left)
		if anyway = union(leftAnyway, anyway); cmd.Op != syntax.AndStmt {
			succeeded = anyway
		}
	case *syntax.Subshell:
		a.stmts(cmd.Stmts, dirs)
	case *syntax.Block:
		anyway = a.stmts(cmd.Stmts, dirs)
		succeeded = anyway
	default:
		anyway = a.compound(cmd, dirs)
		succeeded = anyway
	}
	if s.Negated || s.Background {
		succeeded = anyway
	}
	return succeeded, anyway
}

func (a *analyzer) stmts(list []*syntax.Stmt, dirs []string) []string {
	for _, s := range list {
		_, dirs = a.stmt(s, dirs)
	}
	return dirs
}

// compound follows loops, branches and the like, whose parts may run in any
// order and any number of times.
func (a *analyzer) compound(cmd syntax.Command, dirs []string) []string {
	switch cmd := cmd.(type) {
	case *syntax.IfClause, *syntax.WhileClause, *syntax.CaseClause, *syntax.TimeClause:
	case *syntax.ForClause:
		if loop, ok := cmd.Loop.(*syntax.WordIter); !ok || !harmlessVar(loop.Name.Value) {
			a.doubt("its loop sets a variable that programs may read")
		}
	case *syntax.DeclClause:
		words := []Word{{Text: cmd.Variant.Value}}
		for _, arg := range cmd.Args {
			words = append(words, Word{Text: a.text(arg), Raw: true})
		}
		a.Commands = append(a.Commands, Command{Words: words, Source: a.text(cmd), Dirs: dirs})
	case *syntax.FuncDecl:
		a.doubt("it defines a function")
	default: // Arithmetic, and with it [[ ]], evaluates the text of variables.
		a.doubt("it evaluates an expression")
	}
	after := a.within(cmd, dirs)
	if !slices.Equal(after, dirs) {
		a.doubt("it changes folder inside a loop or branch")
	}
	return after
}

// within follows the statements and expansions inside a node.
func (a *analyzer) within(root syntax.Node, dirs []string) []string {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			_, dirs = a.stmt(node, dirs)
			return false
		case *syntax.CmdSubst, *syntax.ProcSubst:
			a.doubt("it uses the output of a command")
		case *syntax.ArithmExp, *syntax.ExtGlob:
			a.doubt("it evaluates an expression")
		case *syntax.ParamExp:
			if !simpleParam(node) {
				a.doubt("it evaluates an expression")
			}
		}
		return true
	})
	return dirs
}

func simpleParam(p *syntax.ParamExp) bool {
	if p.Exp != nil && slices.Contains([]syntax.ParExpOperator{syntax.AssignUnset, syntax.AssignUnsetOrNull, syntax.OtherParamOps}, p.Exp.Op) {
		return false
	}
	return !p.Excl && p.Index == nil && p.Slice == nil
}

// call records a simple command, and returns where it leaves the shell if it succeeds.
func (a *analyzer) call(call *syntax.CallExpr, redirs []*syntax.Redirect, dirs []string) []string {
	c := Command{Source: a.text(call), Dirs: dirs}
	for _, assign := range call.Assigns {
		if assign.Name == nil || assign.Index != nil || assign.Array != nil {
			a.doubt("it evaluates an expression")
		} else if !harmlessVar(assign.Name.Value) {
			c.Vars = append(c.Vars, a.text(assign))
		}
	}
	for _, arg := range call.Args {
		c.Words = append(c.Words, a.word(arg))
	}
	if len(c.Words) > 0 {
		return a.command(c, a.input(redirs))
	}
	for _, assignment := range c.Vars {
		a.Commands = append(a.Commands, Command{Words: []Word{{Text: assignment, Raw: true}}, Source: assignment, Dirs: dirs})
	}
	return dirs
}

// input returns the text of a here-document or here-string, if there is one.
func (a *analyzer) input(redirs []*syntax.Redirect) *Word {
	for _, r := range redirs {
		if r.Op == syntax.WordHdoc {
			return new(a.word(r.Word))
		} else if r.Hdoc != nil {
			return &Word{Text: cmp.Or(r.Hdoc.Lit(), a.text(r.Hdoc)), Dynamic: r.Hdoc.Lit() == ""}
		}
	}
	return nil
}

var streams = []string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd/0", "/dev/fd/1", "/dev/fd/2", "/dev/zero", "/dev/urandom"}

func (a *analyzer) redirect(r *syntax.Redirect, dirs []string) {
	a.within(r, dirs)
	target, write := a.word(r.Word), true
	if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
		a.doubt("its redirection sets a variable")
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return
	case syntax.DplIn, syntax.DplOut:
		if !target.Dynamic && strings.Trim(target.Text, "0123456789-") == "" {
			return
		}
	case syntax.RdrIn:
		write = false
	}
	if target.Dynamic || target.Glob {
		a.doubt("it redirects to a file whose name is computed")
		return
	}
	if slices.Contains(streams, target.Text) {
		return
	}
	paths := target.From(dirs)
	if paths == nil {
		a.doubt("it redirects after changing to a folder that cannot be known")
	}
	for _, p := range paths {
		a.Redirects = append(a.Redirects, Redirect{p, write})
	}
}

// changeDir returns where cd leads.
func changeDir(args []Word, dirs []string) []string {
	if len(args) > 0 && args[0].Text == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return []string{"~"}
	}
	if to := args[0]; len(args) == 1 && !to.Dynamic && !to.Glob && !strings.HasPrefix(to.Text, "-") && !strings.HasPrefix(to.Text, "+") {
		// The shell takes ".." after a link by the name, and failing that by the disk.
		paths := to.From(dirs)
		for _, p := range paths {
			if strings.Contains(p, "..") && !strings.HasPrefix(p, "~") {
				paths = union(paths, []string{path.Clean(p)})
			}
		}
		return paths
	}
	return nil
}

func union(a, b []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if a == nil || b == nil || len(all) > maxDirs {
		return nil
	}
	return all
}

func (a *analyzer) text(node syntax.Node) string {
	from, to := int(node.Pos().Offset()), min(int(node.End().Offset()), len(a.source))
	return a.source[min(from, to):to]
}
