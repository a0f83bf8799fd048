package session

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/providers"
)

// Block is a piece of a prompt: text, an image, a link to a resource, or a
// resource with its content.
type Block struct {
	Text  string           `json:"text,omitzero"`
	Image *providers.Image `json:"image,omitzero"`

	URI      string `json:"uri,omitzero"`
	Name     string `json:"name,omitzero"`
	Embedded bool   `json:"embedded,omitzero"` // Text is the content of URI.

	Unseen bool `json:"unseen,omitzero"` // A command stood for it, so the user is not shown it.
}

// ImageBlock returns the block of an image. Its content beats the type that is claimed for it.
func ImageBlock(data []byte, claimedType string) (Block, error) {
	mediaType := cmp.Or(providers.ImageType(data), strings.Replace(strings.ToLower(claimedType), "jpg", "jpeg", 1))
	switch {
	case !slices.Contains(providers.ImageTypes, mediaType):
		return Block{}, errors.New("the image must be a png, jpeg, gif or webp")
	case len(data) > providers.MaxImageBytes:
		return Block{}, fmt.Errorf("the image has %d bytes, and models take at most %d; scale it down", len(data), providers.MaxImageBytes)
	}
	return Block{Image: providers.NewImage(mediaType, data)}, nil
}

func (b Block) plain() bool { return b.URI == "" && b.Image == nil }

// place returns a resource's path, if it is a file, or else its URI.
func (b Block) place() string {
	u, err := url.Parse(b.URI)
	if err != nil || u.Scheme != "file" {
		return b.URI
	}
	path := u.Path
	if len(path) > 2 && path[2] == ':' { // As in /C:/src.
		path = path[1:]
	}
	if u.Fragment != "" {
		path += "#" + u.Fragment // Editors put a selection's lines there.
	}
	return path
}

// part is the block as a model reads it.
func (b Block) part() providers.Part {
	switch {
	case b.Image != nil:
		return providers.Part{Kind: providers.ImagePart, Image: b.Image}
	case b.Embedded:
		return providers.Text(fmt.Sprintf("The user attached %q:\n%s", b.place(), text.Fence(b.Text)))
	case b.URI != "":
		return providers.Text(fmt.Sprintf("The user refers to %q (%s).", b.place(), b.URI))
	}
	return providers.Text(b.Text)
}

const titleLength = 80

// titleOf makes a session's title of its first prompt.
func titleOf(blocks []Block) string {
	var words []string
	for _, b := range blocks {
		if b.plain() {
			words = append(words, text.Line(b.Text, 2*titleLength))
		} else if b.URI != "" {
			words = append(words, cmp.Or(b.Name, b.URI[strings.LastIndexByte(b.URI, '/')+1:]))
		}
	}
	return cmp.Or(text.Line(strings.Join(words, " "), titleLength), "Image")
}
