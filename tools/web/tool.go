package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"maki/internal/netguard"
	"maki/internal/text"
	"maki/providers"
	"maki/tools"
)

const (
	name                       = "webfetch"
	defaultTimeout, maxTimeout = 30, 120
)

type input struct {
	URL     string `json:"url" jsonschema:"minLength=1"`
	Format  string `json:"format,omitempty" jsonschema:"enum=markdown,enum=text,enum=html"`
	Timeout int    `json:"timeout,omitempty" jsonschema:"minimum=0,description=Seconds; default 30"`
}

// Tool returns webfetch. Each call gets its guard from guard, and asks forbids
// about each redirect as if it were a call of its own.
func Tool(guard func() *netguard.Guard, forbids func(tool string, call *tools.Call) error) *tools.Tool {
	needs := func(address string) []tools.Need { return []tools.Need{{Action: tools.Use, Scope: address}} }
	return tools.Define(tools.Tool{Name: name, Kind: tools.Fetches, ReadOnly: true},
		"Fetch a public http(s) URL. A page comes as Markdown by default. It cannot search, log in or run scripts.",
		func(env *tools.Env, in input) (*tools.Call, error) {
			address, err := normalize(in.URL)
			if err != nil {
				return nil, err
			}
			return &tools.Call{
				View:  tools.View{Title: "Fetch " + address}, // Whole, since it is what the user approves.
				Needs: needs(address),
				Run: func(ctx context.Context, _ func(string)) (tools.Result, error) {
					options := env.Settings().Plugins.Webfetch
					f := fetcher{guard(), options.MaxResponseBytes, func(next string) error { return forbids(name, &tools.Call{Needs: needs(next)}) }}
					timeout := time.Duration(min(cmp.Or(in.Timeout, defaultTimeout), maxTimeout)) * time.Second
					ctx, cancel := context.WithTimeout(ctx, timeout)
					defer cancel()
					result, err := f.read(ctx, address, cmp.Or(in.Format, "markdown"))
					if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
						err = fmt.Errorf("timed out after %s", text.Duration(timeout))
					}
					result.Text = env.Clip(result.Text, options.Output)
					return result, err
				},
			}, nil
		})
}

func (f fetcher) read(ctx context.Context, address, format string) (result tools.Result, err error) {
	accept := "text/html, */*;q=0.8"
	if format == "markdown" {
		accept = "text/markdown, text/html;q=0.9, */*;q=0.8"
	}
	r, err := f.fetch(ctx, address, accept)
	if err != nil {
		return result, err
	}
	if image := providers.ImageOf(r.body); image != nil {
		return tools.Result{Text: fmt.Sprintf("%s (%s, %d bytes)", r.address, image.MediaType, len(r.body)), Image: image}, nil
	}
	page, err := r.text()
	switch isHTML := r.mediaType() == "text/html" || r.mediaType() == "application/xhtml+xml"; {
	case err != nil, !isHTML:
	case format == "markdown":
		page, err = markdown(ctx, page, r.address)
	case format == "text":
		page = plainText(page)
	}
	if strings.TrimSpace(page) == "" {
		page = "[The page has no text. It may need a browser to run its scripts.]"
	}
	if r.address != address {
		page = "[Redirected to " + r.address + "]\n" + page
	}
	return tools.Result{Text: page}, err
}
