package web

import (
	"context"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

// Markdown converts a page, or a piece of one.
func Markdown(page string) (string, error) { return markdown(context.Background(), page, "") }

// markdown also makes links absolute, given the page's address. Parts of the
// conversion cannot be interrupted, so it does not wait for them once ctx has ended.
func markdown(ctx context.Context, page, address string) (string, error) {
	converted := make(chan string, 1)
	go func() {
		out, ok := "", false
		defer func() {
			if recover() != nil || !ok { // No page may end the process.
				out = plainText(page)
			}
			converted <- out
		}()
		out, ok = convert(ctx, page, address)
	}()
	select {
	case out := <-converted:
		return out, ctx.Err()
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// convert reports false for a page that would cost out of all proportion to its size.
func convert(ctx context.Context, page, address string) (string, bool) {
	if multiplies(page) {
		return "", false
	}
	doc, err := html.Parse(strings.NewReader(page)) // It refuses very deep nesting.
	if err != nil || !(&tamer{cells: maxCells}).tame(doc, 0) {
		return "", false
	}
	// A model needs no escapes, and finding them takes quadratic time.
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithHeaderPromotion(true),
		),
	))
	c.Register.Renderer(func(converter.Context, converter.Writer, *html.Node) converter.RenderStatus {
		if ctx.Err() != nil {
			return converter.RenderSuccess
		}
		return converter.RenderTryNext
	}, converter.PriorityEarly)
	out, err := c.ConvertNode(doc, converter.WithDomain(address))
	return string(out), err == nil
}
