package search

import (
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// automaton says whether a line matches, at one table lookup a byte, which is
// about ten times regexp's pace. It is a DFA over regexp's own program, built as
// the text calls for its states. It is not safe for concurrent use.
type automaton struct {
	re   *regexp.Regexp
	prog *syntax.Prog

	states []state
	known  map[string]move
	ascii  []move // A row for each state: a column for each ASCII character, then one for the line's end.
	wide   map[wideKey]move
	seen   []bool // For each instruction, while a move is worked out.
}

// state is a place between two characters.
type state struct {
	threads []uint32 // The instructions that wait there.
	before  rune     // Stands for the character before: a word's, another, or lineEdge.
}

// move is the start of a state's row, or else a verdict.
type move int32

const (
	unknown move = -iota
	matched
	failed
	tooMany // The table is full.
)

type wideKey struct {
	from move
	char rune
}

const (
	lineEdge  rune = -1
	endColumn      = utf8.RuneSelf
	rowSize        = endColumn + 1
	firstRow  move = rowSize // No row starts at 0, which is unknown.
	maxStates      = 4096
	maxWide        = 1 << 16
)

func newAutomaton(re *regexp.Regexp, prog *syntax.Prog) *automaton {
	a := &automaton{
		re: re, prog: prog, states: make([]state, 1), ascii: make([]move, rowSize),
		known: map[string]move{}, wide: map[wideKey]move{}, seen: make([]bool, len(prog.Inst)),
	}
	a.enter(state{before: lineEdge})
	return a
}

func (a *automaton) match(line []byte) bool {
	at := firstRow
	for i := 0; i < len(line) && at > unknown; {
		if c := line[i]; c < utf8.RuneSelf {
			if next := a.ascii[at+move(c)]; next > unknown {
				at, i = next, i+1
				continue
			}
		}
		char, size := utf8.DecodeRune(line[i:])
		at, i = a.next(at, char), i+size
	}
	if at > unknown {
		at = a.next(at, lineEdge)
	}
	return at == matched || at == tooMany && a.re.Match(line)
}

// next returns the move on a character, and remembers it.
func (a *automaton) next(from move, char rune) move {
	if char >= utf8.RuneSelf {
		key := wideKey{from, char}
		to := a.wide[key]
		if to == unknown {
			if len(a.wide) == maxWide {
				clear(a.wide)
			}
			to = a.step(from, char)
			a.wide[key] = to
		}
		return to
	}
	cell := from + move(char)
	if char == lineEdge {
		cell = from + endColumn
	}
	if a.ascii[cell] == unknown {
		to := a.step(from, char) // It may move the table.
		a.ascii[cell] = to
	}
	return a.ascii[cell]
}

// step runs a state's threads, and a new one, over a character.
func (a *automaton) step(from move, char rune) move {
	s, to := a.states[from/rowSize], state{before: ' '}
	holds := syntax.EmptyOpContext(s.before, char)
	clear(a.seen)
	for todo := append([]uint32{uint32(a.prog.Start)}, s.threads...); len(todo) > 0; {
		pc := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; a.seen[pc] {
			continue
		}
		a.seen[pc] = true
		switch inst := &a.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(char) {
				to.threads = append(to.threads, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	if char == lineEdge || to.threads == nil && a.prog.StartCond()&(syntax.EmptyBeginText|syntax.EmptyBeginLine) != 0 {
		return failed
	}
	if syntax.IsWordChar(char) {
		to.before = 'a'
	}
	return a.enter(to)
}

// enter finds a state's row, or adds one.
func (a *automaton) enter(s state) move {
	slices.Sort(s.threads)
	s.threads = slices.Compact(s.threads)
	key := []byte{byte(s.before)}
	for _, pc := range s.threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	if row, ok := a.known[string(key)]; ok {
		return row
	} else if len(a.states) == maxStates {
		return tooMany
	}
	row := move(len(a.ascii))
	a.known[string(key)], a.states, a.ascii = row, append(a.states, s), append(a.ascii, make([]move, rowSize)...)
	return row
}
