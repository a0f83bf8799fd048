package web

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The converter's work grows with each level of indentation and with the area of
// a table's grid, and the parser's with each unclosed style, so a small page
// could otherwise take gigabytes.
const (
	maxIndent = 16
	maxCells  = 1 << 20
	maxNodes  = 1 << 20
)

var (
	// unseen are the elements whose content is not a page's text.
	unseen = []atom.Atom{atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe, atom.Textarea}
	// styles are those that the parser opens again in every block, until they are closed.
	styles = []atom.Atom{atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U}
)

// multiplies reports whether parsing a page might make more than maxNodes.
func multiplies(page string) bool {
	open, unclosed, nodes := map[atom.Atom]int{}, 0, 0
	for tokens := html.NewTokenizer(strings.NewReader(page)); nodes <= maxNodes; nodes += 1 + unclosed {
		kind := tokens.Next()
		name, _ := tokens.TagName()
		switch tag := atom.Lookup(name); {
		case kind == html.ErrorToken:
			return false
		case !slices.Contains(styles, tag):
		case kind != html.EndTagToken:
			open[tag], unclosed = open[tag]+1, unclosed+1
		case open[tag] > 0:
			open[tag], unclosed = open[tag]-1, unclosed-1
		}
	}
	return true
}

// tamer checks a tree against the limits, and drops what is of no use as text.
type tamer struct{ cells int }

func (t *tamer) tame(n *html.Node, indent int) bool {
	switch n.DataAtom {
	case atom.Blockquote, atom.Ul, atom.Ol:
		indent++
	case atom.Table:
		indent++
		t.cells -= area(n)
	}
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool {
		return (a.Key == "src" || a.Key == "href") && strings.HasPrefix(a.Val, "data:")
	})
	prune(n)
	for child := range n.ChildNodes() {
		if indent > maxIndent || t.cells < 0 || !t.tame(child, indent) {
			return false
		}
	}
	return true
}

// prune removes the children that are not seen, and joins the text around them.
// The converter would do so too, in quadratic time.
func prune(n *html.Node) {
	var first *html.Node // Of a run of text.
	var run strings.Builder
	for _, child := range slices.Collect(n.ChildNodes()) {
		switch tag := child.DataAtom; {
		case child.Type == html.CommentNode, slices.Contains(unseen, tag), tag == atom.Input, tag == atom.Link, tag == atom.Meta:
			n.RemoveChild(child)
		case child.Type != html.TextNode:
			first = nil
		case first == nil:
			first = child
			run.Reset()
			run.WriteString(child.Data)
		default:
			run.WriteString(child.Data)
			first.Data = run.String()
			n.RemoveChild(child)
		}
	}
}

// area is at least the number of cells in a table's grid, or else more than maxCells.
func area(table *html.Node) int {
	var rows, bottom, width, widest, spanned int
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Tr:
			rows, width = rows+1, 0
		case atom.Td, atom.Th:
			across, down := span(n, "colspan"), span(n, "rowspan")
			width += across
			widest, bottom, spanned = max(widest, width), max(bottom, rows+down), spanned+across*(down-1)
		}
	}
	return max(rows, bottom)*widest + spanned
}

func span(cell *html.Node, key string) int {
	for _, a := range cell.Attr {
		if a.Key == key {
			n, _ := strconv.Atoi(strings.TrimSpace(a.Val))
			return min(max(n, 1), maxCells+1)
		}
	}
	return 1
}
