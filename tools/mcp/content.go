package mcp

import (
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"maki/providers"
)

// Content is what a server returned, as a model can take it.
type Content struct {
	Text   string
	Images []*providers.Image
}

func contentOf(pieces []sdk.Content) (c Content) {
	var texts []string
	binary := func(what, claimedType string, data []byte) {
		if image := providers.ImageOf(data); image != nil {
			c.Images = append(c.Images, image)
		} else {
			texts = append(texts, fmt.Sprintf("[Left out: %s (%s, %d bytes).]", what, claimedType, len(data)))
		}
	}
	for _, piece := range pieces {
		switch p := piece.(type) {
		case *sdk.TextContent:
			texts = append(texts, p.Text)
		case *sdk.ImageContent:
			binary("an image", p.MIMEType, p.Data)
		case *sdk.AudioContent:
			binary("audio", p.MIMEType, p.Data)
		case *sdk.ResourceLink:
			texts = append(texts, strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", p.Name, p.URI, p.Description)))
		case *sdk.EmbeddedResource:
			switch r := p.Resource; {
			case r == nil:
			case len(r.Blob) > 0 && !strings.HasPrefix(r.MIMEType, "text/"):
				binary(r.URI, r.MIMEType, r.Blob)
			default:
				texts = append(texts, r.URI+":\n"+r.Text+string(r.Blob))
			}
		}
	}
	c.Text = strings.Join(texts, "\n")
	return c
}
