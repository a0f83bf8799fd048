package web

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Markdown converts a page, or a piece of one.
func Markdown(page string) (string, error) { return markdown(context.Background(), page, "") }

// markdown also makes links absolute, given the page's address.
func markdown(ctx context.Context, page, address string) (string, error) {
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil || !(&tamer{cells: maxCells}).tame(doc, 0) {
		return plainText(page), nil // The parser refuses very deep nesting.
	}
	c := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithHeaderPromotion(true),
		),
	))
	for _, tag := range unseen {
		c.Register.TagType(tag.String(), converter.TagTypeRemove, converter.PriorityEarly)
	}
	c.Register.Renderer(func(converter.Context, converter.Writer, *html.Node) converter.RenderStatus {
		if ctx.Err() != nil {
			return converter.RenderSuccess
		}
		return converter.RenderTryNext
	}, converter.PriorityEarly)
	out, err := c.ConvertNode(doc, converter.WithDomain(address))
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return string(out), err
}

// unseen are the elements whose content is not a page's text.
var unseen = []atom.Atom{atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe}

// The converter's work grows with each level of indentation, and with the area
// of a table's grid, so a small page could otherwise take gigabytes.
const (
	maxIndent = 16
	maxCells  = 1 << 20
)

// tamer checks a page against those limits, and drops what is of no use as text.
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
	for child := range n.ChildNodes() {
		if indent > maxIndent || t.cells < 0 || !t.tame(child, indent) {
			return false
		}
	}
	return true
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
