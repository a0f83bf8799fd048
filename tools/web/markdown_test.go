package web

import (
	"strings"
	"testing"
)

func TestMarkdown(t *testing.T) {
	for page, want := range map[string]string{
		`<title>T</title><style>p{}</style><h1>Café</h1><script>x()</script><p>a <b>b</b> <del>c</del><svg><text>d</text></svg>`: "# Café\n\na **b** ~~c~~",
		`<a href="../b?q=1">next</a><img src="data:image/png;base64,AAAA">`:                                                      "[next](https://a.test/b?q=1)",
		`<pre><code class="language-go">if a &lt; b {` + "\n\tf()\n}</code></pre>":                                               "```go\nif a < b {\n\tf()\n}\n```",
		`<table><tr><td>a<td>b<tr><td>1<td>2</table>`:                                                                            "| a | b |\n|---|---|\n| 1 | 2 |",

		`<p>a_b [c] *d*<!-- x --> e<input>f`: "a_b [c] *d* ef",

		// These would take gigabytes, so they come as plain text.
		`<table><tr><td colspan=2000000000 rowspan=2000000000>a<td>b</table>`:       "a b",
		`<table><tr>` + strings.Repeat("<td>", 2000) + strings.Repeat("<tr>", 2000): "",
		strings.Repeat("<blockquote>", 400) + "deep":                                "deep",
		strings.Repeat("<div>", 100_000) + "deeper":                                 "deeper",
		strings.Repeat("<b x>", 400) + strings.Repeat("<p>", 5000) + "bold":         "bold",
	} {
		if got, err := markdown(t.Context(), page, "https://a.test/docs/a"); got != want || err != nil {
			t.Errorf("%.100s:\ngot  %.200q, %v\nwant %q", page, got, err, want)
		}
	}
}

func TestPlainText(t *testing.T) {
	const page = "<h1>A &amp;\n B</h1><script>if (a<b) x()</script><p>c<b>d</b><br>e<pre>\n  f\n    g\n</pre><table><tr><td>1<td>2</table>"
	if got, want := plainText(page), "A & B\ncd\ne\n  f\n    g\n1 2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add(`<table><tr><td rowspan=3 colspan=2><ol start=9><li><pre>a</table><a href=//x>`)
	f.Fuzz(func(t *testing.T, page string) {
		if out, err := Markdown(page); err != nil || len(out) > 8*maxCells+200*len(page) {
			t.Errorf("%d bytes, %v", len(out), err)
		}
	})
}

func TestURLsHaveOneSpelling(t *testing.T) {
	for address, want := range map[string]string{
		" HTTPS://Go.Dev.:0443/a/../doc?q=a b#top ": "https://go.dev/doc?q=a%20b",
		"go.dev":                    "https://go.dev/",
		"go.dev:8080/a%2Fb":         "https://go.dev:8080/a%2Fb",
		"http://[::1]:80":           "http://[::1]/",
		"http://[::1]:0":            "http://[::1]:0/",
		"file:///etc/hosts":         "",
		"javascript:alert(1)":       "",
		"https://go.dev@evil.test/": "",
		"http://a.test/\r\nX: y":    "",
		"http:///path":              "",
	} {
		if got, err := normalize(address); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", address, got, err, want)
		}
	}
}
