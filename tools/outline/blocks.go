package outline

import (
	"slices"
	"strings"
)

// This file gives every language blocks in braces, and pairs the brackets.

// brace returns a bracket that the source only implies, after the token t.
func brace(text string, t token) token { return token{text: text, line: t.end, end: t.end} }

// indented turns Python's indentation into braces.
func indented(tokens []token) []token {
	out := make([]token, 0, len(tokens)*5/4)
	columns, level := []int{0}, 0
	dedent := func(column int) {
		for ; column < columns[len(columns)-1]; columns = columns[:len(columns)-1] {
			out = append(out, brace("}", out[len(out)-1]))
		}
	}
	for _, t := range tokens {
		if t.text == "def" || t.text == "class" { // No bracket holds these, so an open one is a slip.
			level = 0
		}
		if t.breaks && level == 0 {
			if dedent(t.column); t.column > columns[len(columns)-1] && len(out) > 0 {
				columns, out = append(columns, t.column), append(out, brace("{", out[len(out)-1]))
			}
		}
		level = max(0, level+nesting(t))
		out = append(out, t)
	}
	dedent(0)
	return out
}

// nesting is 1 for an opening bracket, and -1 for a closing one.
func nesting(t token) int {
	switch t.text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// luaBlocks turns Lua's keywords into braces.
func luaBlocks(tokens []token) []token {
	out := make([]token, 0, len(tokens)*5/4)
	inHeader := false
	for _, t := range tokens {
		switch t.text {
		case "end", "until":
			out = append(out, brace("}", t))
		case "elseif":
			out = append(out, brace("}", t), t)
		case "do", "then", "repeat":
			out = append(out, t, brace("{", t))
		case ")":
			if out = append(out, t); inHeader {
				out, inHeader = append(out, brace("{", t)), false
			}
		default:
			out, inHeader = append(out, t), inHeader || t.text == "function"
		}
	}
	return out
}

// shellBlocks keeps as brackets only those that the shell takes for such.
func shellBlocks(tokens []token) []token {
	for i, t := range tokens {
		begins := t.breaks || i == 0 || tokens[i-1].kind == mark ||
			slices.Contains([]string{"{", "}", "then", "do", "else", "if", "fi", "done", "!"}, tokens[i-1].text)
		isPattern := i > 1 && i+1 < len(tokens) && oneOf(tokens[i+1], " ) | ") &&
			(t.text == "{" || oneOf(tokens[i-1], " in | ") || tokens[i-1].text == ";" && tokens[i-2].text == ";")
		switch {
		case isPattern && oneOf(t, " { } "):
			tokens[i].text = `\` + t.text
		case t.text == "case" && begins: // Its patterns end in a lone ).
			tokens[i].text = "{"
		case t.text == "esac" && begins:
			tokens[i].text = "}"
		case t.text == "[", t.text == "]", t.text == "}" && !begins,
			t.text == "{" && !begins && (i < 2 || tokens[i-2].text != "function") && i+1 < len(tokens) && !tokens[i+1].breaks:
			tokens[i].text = `\` + t.text
		}
	}
	return tokens
}

// conditional is an open #if.
type conditional struct {
	level   int  // Of brackets, where it began.
	skipped bool // The present branch is left out.
	spent   bool // And so are the rest.
}

// preprocess drops what #if 0 hides. Branches that each open or close the same
// bracket would upset the pairing, so only the first of those is kept.
func preprocess(tokens []token) []token {
	out, open, level := tokens[:0], []conditional{{}}, 0
	for _, t := range tokens {
		top := &open[len(open)-1]
		if t.kind != directive {
			if !top.skipped {
				out, level = append(out, t), level+nesting(t)
			}
			continue
		}
		switch name, argument := splitDirective(t); {
		case strings.HasPrefix(name, "if"):
			open = append(open, conditional{level, top.skipped || name == "if" && argument == "0", top.skipped})
		case strings.HasPrefix(name, "el") && len(open) > 1:
			top.spent = top.spent || level != top.level
			top.skipped = top.spent
		case name == "endif" && len(open) > 1:
			open = open[:len(open)-1]
		case !top.skipped && (name == "define" || name == "include"):
			out = append(out, t)
		}
	}
	return out
}

// splitDirective returns a directive's name, and all that follows it.
func splitDirective(t token) (name, argument string) {
	rest := strings.TrimLeft(t.text, "# \t")
	n := wordLength(rest)
	return rest[:n], strings.TrimLeft(rest[n:], " \t\r\n\\")
}

// pair matches the brackets. If a brace is never closed, as in a file that is
// being edited, indentation says which it is.
func pair(tokens []token) {
	if !match(tokens, false) {
		match(tokens, true)
	}
}

// match passes over a stray closing bracket, and lets an open brace run to the end. It reports whether there was none.
func match(tokens []token, byIndent bool) (closed bool) {
	type opener struct{ at, indent int }
	var open []opener
	indent := 0
	for i, t := range tokens {
		if tokens[i].pair = 0; t.breaks {
			indent = t.column
		}
		for last := len(open) - 1; t.text == "}" && last >= 0; last-- {
			if tokens[open[last].at].text == "{" && (!byIndent || !t.breaks || open[last].indent <= indent) {
				break
			}
			open = open[:last]
		}
		switch last := len(open) - 1; {
		case nesting(t) > 0:
			open = append(open, opener{i, indent})
		case nesting(t) < 0 && last >= 0 && closers[tokens[open[last].at].text] == t.text:
			tokens[open[last].at].pair, open = i, open[:last]
		}
	}
	closed = true
	for _, o := range open {
		if tokens[o.at].text == "{" {
			tokens[o.at].pair, closed = len(tokens)-1, false
		}
	}
	return closed
}
