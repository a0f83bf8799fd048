package outline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// grammar is how a language is scanned. The source is cut into tokens and then
// into statements, and each statement is reduced to its shape: its tokens with
// a space after each, strings as "", brackets as (), [] or {}, and no type
// arguments. The first rule that matches the shape says what the statement is.
type grammar struct {
	spans   []span
	special func(*lexer) bool
	blocks  func([]token) []token

	generics bool   // < may open type arguments.
	glue     string // What joins the parts of a name.
	oldStyle bool   // A function may declare its parameters before its body.
	// decorator returns how many tokens, if any, decorate the statement that they begin.
	decorator func([]token) int
	// ends reports whether a statement ends before the token next, other than at a semicolon.
	ends func(s *statement, last, next token) bool
	// reshape, if set, may give the shape of the tokens that begin its argument, and their number.
	reshape func([]token) (string, int)

	rules   []rule
	compile sync.Once
}

// scope is the kind of block that a statement is in.
type scope uint8

const (
	file        scope = 1 << iota // Or a namespace.
	class                         // Or an interface, trait or impl.
	object                        // A literal, whose members commas divide.
	wrapper                       // Code that runs, where only functions and classes count.
	suite                         // A group of tests.
	constructor                   // A function, which may give methods to an object.
)

type rule struct {
	in scope
	// shape must match from the start. The match is the item's signature, and its
	// groups are its name. Without groups or a name there is no item.
	shape   string
	name    string
	opens   scope // If set, its blocks hold more items.
	lists   bool  // A comma begins another of its kind.
	titled  bool  // Its first argument is part of its name.
	spelled bool  // What is in the brackets of its name is part of it.
	holds   bool  // In code that runs, it counts only if it has members.

	re *regexp.Regexp
}

// statement is a range of tokens, and its shape.
type statement struct {
	from, header, to int // The header begins after any decorators.
	shape            []byte
	pieces           []piece
}

// piece ties a place in a shape to the tokens that it stands for.
type piece struct{ offset, from, to int }

type scanner struct {
	*grammar
	tokens []token
}

func (g *grammar) parse(src string) []Item {
	g.compile.Do(func() {
		for i, r := range g.rules {
			g.rules[i].re = regexp.MustCompile("^(?:" + shorthands.Replace(r.shape) + ")")
		}
	})
	tokens := g.lex(src)
	if g.blocks != nil {
		tokens = g.blocks(tokens)
	}
	var directives []Item
	tokens = slices.DeleteFunc(tokens, func(t token) bool {
		if t.kind == directive {
			directives = append(directives, directiveItem(t))
		}
		return t.kind == directive
	})
	pair(tokens)
	found := slices.Concat(directives, (&scanner{g, tokens}).block(0, len(tokens), file, 0))
	slices.SortStableFunc(found, func(a, b Item) int { return cmp.Compare(a.From, b.From) })
	var items []Item
	for _, item := range found {
		items = add(items, item)
	}
	return items
}

func directiveItem(t token) Item {
	item := Item{Name: imports, From: t.line, To: t.end}
	if name, argument := splitDirective(t); name == "define" {
		item.Name = argument[:wordLength(argument)]
		item.Signature = "#define " + item.Name
	}
	return item
}

// block returns the items among some tokens.
func (sc *scanner) block(from, to int, in scope, depth int) (items []Item) {
	for from < to && depth < maxDepth {
		s := sc.statement(from, to, in)
		from = s.to
		if sc.oldStyle && string(s.shape) == "{} " {
			items = adoptBody(items, sc.tokens[s.to-1].end)
		}
		for s != nil {
			var found []Item
			found, s = sc.classify(s, in, depth)
			for _, item := range found {
				items = add(items, item)
			}
		}
	}
	return items
}

// adoptBody gives a lone block to the C function before it, whose parameters were declared in the old way.
func adoptBody(items []Item, end int) []Item {
	for i := len(items) - 1; i >= max(0, len(items)-20); i-- {
		if strings.HasSuffix(items[i].Name, "()") {
			items[i].To, items[i].Signature = end, ""
			return items[:i+1]
		}
	}
	return items
}

// statement reads the one that begins at from.
func (sc *scanner) statement(from, to int, in scope) *statement {
	const maxShape = 2 << 10
	s := &statement{from: from, header: from}
	for sc.decorator != nil && s.header < to {
		n := sc.decorator(sc.tokens[s.header:to])
		if n == 0 {
			break
		}
		s.header = sc.after(s.header+n-1, to)
	}
	for s.to = s.header; s.to < to; {
		at, t := s.to, sc.tokens[s.to]
		if at > s.header && (t.text != ";" || t.breaks) && (in == object && t.text == "," || in != object && sc.ends(s, sc.tokens[at-1], t)) {
			break
		}
		var shape string
		if shape, s.to = sc.shapeAt(at, to); shape != "" && len(s.shape) < maxShape {
			if len(s.shape) > 0 && sc.glued(sc.tokens[at-1], t) {
				s.shape = s.shape[:len(s.shape)-1]
			}
			s.pieces = append(s.pieces, piece{len(s.shape), at, s.to})
			s.shape = append(append(s.shape, shape...), ' ')
		}
		if t.text == ";" || t.text == "," && at == s.header {
			break
		}
	}
	return s
}

func (sc *scanner) glued(a, b token) bool {
	joins := func(t token) bool { return t.kind == mark && strings.Contains(sc.glue, " "+t.text+" ") }
	return joins(a) && (b.kind == word || joins(b)) || joins(b) && b.text != "~" && (a.kind == word && !b.spaced || a.text == ">")
}

// after returns the index after the token at i, or after the brackets that it opens.
func (sc *scanner) after(i, to int) int { return min(max(i, sc.tokens[i].pair)+1, to) }

// shapeAt returns the shape of what begins at i, and the index after it.
func (sc *scanner) shapeAt(i, to int) (string, int) {
	if sc.reshape != nil {
		if shape, n := sc.reshape(sc.tokens[i:to]); n > 0 {
			return shape, sc.after(i+n-1, to)
		}
	}
	switch t := sc.tokens[i]; {
	case t.kind == literal:
		return `""`, i + 1
	case t.pair > 0:
		return t.text + closers[t.text], sc.after(i, to)
	case t.text == "<" && sc.generics && (i == 0 || sc.tokens[i-1].text != "operator"):
		if end := sc.typeArguments(i, to); end > 0 {
			return "", end
		}
	}
	return sc.tokens[i].text, i + 1
}

// typeArguments returns the index after those that begin at i, or 0 if that < compares.
func (sc *scanner) typeArguments(i, to int) int {
	const longest = 400
	for level, steps := 0, 0; i < to && steps < longest; i, steps = sc.after(i, to), steps+1 {
		switch sc.tokens[i].text {
		case "<":
			level++
		case ">":
			if level--; level == 0 {
				return i + 1
			}
		case ";", "/", "function", "export", "let", "var":
			return 0
		}
	}
	return 0
}

// classify returns a statement's items and, if it is a list, the rest of it.
func (sc *scanner) classify(s *statement, in scope, depth int) (items []Item, rest *statement) {
	for _, r := range sc.rules {
		if r.in&in == 0 {
			continue
		}
		match := r.re.FindSubmatchIndex(s.shape)
		if match == nil || len(s.pieces) == 0 {
			continue
		}
		if r.lists {
			s, rest = s.split()
		}
		item := Item{Name: cmp.Or(r.name, sc.name(s, match, r.spelled)), From: sc.tokens[s.from].line, To: sc.tokens[s.to-1].end}
		if r.opens != 0 {
			item.Members = sc.members(s, r.opens, depth+1)
		}
		if item.Name == "" || r.holds && in == wrapper && item.Members == nil {
			return item.Members, rest
		}
		if title := s.header + 2 + 2*strings.Count(item.Name, "."); r.titled && title < s.to {
			item.Name += " " + sc.text(title, title+1, false)
		} else if r.name == "" && item.Name[0] != '{' { // A pattern is its own signature.
			item.Signature = sc.signature(s, match[1])
		}
		return []Item{item}, rest
	}
	return nil, nil
}

// split cuts "let a = 1, b = 2" in two, each with the keyword.
func (s *statement) split() (first, rest *statement) {
	comma := slices.IndexFunc(s.pieces, func(p piece) bool { return s.shape[p.offset] == ',' })
	if comma < 0 || comma == len(s.pieces)-1 {
		return s, nil
	}
	next, keyword := s.pieces[comma+1], "let "
	rest = &statement{from: next.from, header: next.from, to: s.to, shape: append([]byte(keyword), s.shape[next.offset:]...)}
	for _, p := range s.pieces[comma+1:] {
		rest.pieces = append(rest.pieces, piece{p.offset - next.offset + len(keyword), p.from, p.to})
	}
	return &statement{s.from, s.header, s.pieces[comma].from, s.shape, s.pieces[:comma]}, rest
}

// members returns the items in a statement's body or, for code that runs, in all its
// blocks. An object may also be an argument, as in Base.extend({…}).
func (sc *scanner) members(s *statement, in scope, depth int) (items []Item) {
	within := func(brace int, in scope) []Item {
		end := sc.tokens[brace].pair
		if sc.tokens[end].text != "}" {
			end++ // It was never closed.
		}
		return sc.block(brace+1, end, in, depth)
	}
	if in&(wrapper|suite) == 0 {
		for _, p := range slices.Backward(s.pieces) {
			if s.shape[p.offset] == '{' && sc.tokens[p.from].pair > 0 {
				return within(p.from, in)
			}
		}
	}
	for i := s.header; i < s.to; i++ {
		t := sc.tokens[i]
		if t.text != "{" || t.pair <= i {
			continue
		}
		if isObject := i > s.header && oneOf(sc.tokens[i-1], " ( , = return "); isObject && in&(wrapper|object) != 0 {
			items = append(items, within(i, object)...)
		} else if in&(wrapper|suite) != 0 {
			items = append(items, within(i, in)...)
		}
		i = t.pair
	}
	return items
}

// name joins the groups of a match. A group that is a string or a pattern is given as it was written.
func (sc *scanner) name(s *statement, match []int, spelled bool) string {
	var parts []string
	for i := 2; i < len(match); i += 2 {
		if match[i] == match[i+1] {
			continue
		}
		part := strings.TrimSpace(string(s.shape[match[i]:match[i+1]]))
		if spelled || part == `""` || part == "{}" || part == "[]" {
			part = sc.spell(s, match[i], match[i+1])
		}
		parts = append(parts, part)
	}
	return strings.ReplaceAll(strings.Join(parts, " "), " ()", "()")
}

// spell returns the source of a stretch of a statement's shape.
func (sc *scanner) spell(s *statement, from, to int) (source string) {
	for _, p := range s.pieces {
		if from <= p.offset && p.offset < to {
			if source != "" && sc.tokens[p.from].spaced {
				source += " "
			}
			source += sc.text(p.from, p.to, false)
		}
	}
	return source
}

// signature returns the source of a statement, up to an offset in its shape.
func (sc *scanner) signature(s *statement, end int) string {
	for _, p := range slices.Backward(s.pieces) {
		if p.offset < end && !slices.Contains([]string{"{", ";", ":", "=", ",", "where"}, sc.tokens[p.from].text) {
			to := p.to
			if to < s.to && sc.tokens[to].text == "<" {
				to = max(to, sc.typeArguments(to, s.to))
			}
			return sc.text(s.header, to, true)
		}
	}
	return ""
}

// text returns tokens as they were written, on one line. It stops once that is too long to show.
func (sc *scanner) text(from, to int, foldBlocks bool) string {
	var out strings.Builder
	for i, level := from, 0; i < to && out.Len() <= maxSignature; i++ {
		t := sc.tokens[i]
		if t.text == "," && i+1 < to && nesting(sc.tokens[i+1]) < 0 {
			continue
		}
		if i > from && t.spaced && (!t.breaks || nesting(t) >= 0 && nesting(sc.tokens[i-1]) <= 0) {
			out.WriteByte(' ')
		}
		if t.text == "{" && t.pair > i && level == 0 && foldBlocks {
			t.text, i = "{…}", t.pair
		}
		level += nesting(t)
		out.WriteString(strings.Join(strings.Fields(t.text), " "))
	}
	return out.String()
}
