package web

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var blocks = []atom.Atom{
	atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Br, atom.Caption, atom.Dd, atom.Div, atom.Dt, atom.Figcaption,
	atom.Footer, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hr, atom.Li, atom.Main, atom.Nav,
	atom.Option, atom.P, atom.Pre, atom.Section, atom.Summary, atom.Table, atom.Title, atom.Tr,
}

// plainText returns a page's words, a block to a line. It builds no tree, so
// its work is linear whatever the page.
func plainText(page string) string {
	var (
		out, line strings.Builder
		hiding    atom.Atom
		verbatim  bool
	)
	flush := func() {
		words := strings.Trim(line.String(), "\r\n")
		if !verbatim {
			words = strings.Join(strings.Fields(words), " ")
		}
		if line.Reset(); words != "" {
			out.WriteString(words + "\n")
		}
	}
	for tokens := html.NewTokenizer(strings.NewReader(page)); ; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			flush()
			return strings.TrimSuffix(out.String(), "\n")
		case html.TextToken:
			if hiding == 0 {
				line.Write(tokens.Text())
			}
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			name, _ := tokens.TagName()
			switch tag, opens := atom.Lookup(name), kind == html.StartTagToken; {
			case hiding != 0:
				if tag == hiding && !opens {
					hiding = 0
				}
			case opens && slices.Contains(unseen, tag):
				hiding = tag
			case tag == atom.Td || tag == atom.Th:
				line.WriteByte(' ')
			case slices.Contains(blocks, tag):
				if flush(); tag == atom.Pre {
					verbatim = opens
				}
			}
		}
	}
}
