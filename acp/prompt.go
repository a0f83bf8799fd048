package acp

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"maki/acp/rpc"
	"maki/acp/wire"
	"maki/session"
)

func (a *agent) promptOf(p wire.PromptRequest) (*thread, []session.Block, error) {
	t, err := a.thread(p.SessionRequest)
	if err != nil {
		return nil, nil, err
	}
	if p.Prompt == nil {
		return nil, nil, session.Invalid("prompt is required: a list of content blocks")
	}
	blocks := make([]session.Block, len(p.Prompt))
	for i, content := range p.Prompt {
		if blocks[i], err = blockOf(content); err != nil {
			return nil, nil, session.Invalid("prompt.%d: %v", i, err)
		}
	}
	return t, blocks, nil
}

func (a *agent) prompt(req rpc.Request, p wire.PromptRequest) (any, error) {
	t, blocks, err := a.promptOf(p)
	if err != nil {
		return nil, err
	}
	t.beginPrompt(!a.busy(t))
	a.track(req, t)
	answered := make(chan struct{})
	t.session.Prompt(blocks, func(outcome session.Outcome) {
		a.track(req, nil)
		a.reply(req, wire.PromptResponse{StopReason: string(outcome.Stop)}, outcome.Err)
		close(answered)
	})
	a.drain(answered)
	return nil, errLater
}

// drain holds up the read loop of a script until some work has ended.
func (a *agent) drain(ended <-chan struct{}) {
	if a.Drain {
		select {
		case <-ended:
		case <-a.conn.OutputFailed():
		}
	}
}

// busy reports whether a thread has a prompt in flight.
func (a *agent) busy(t *thread) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Contains(slices.Collect(maps.Values(a.prompts)), t)
}

// track notes the thread of a prompt in flight, or with nil, that it has ended.
func (a *agent) track(req rpc.Request, t *thread) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.prompts[string(req.ID)] = t; t == nil {
		delete(a.prompts, string(req.ID))
	}
}

func (a *agent) cancel(_ rpc.Request, p wire.SessionRequest) (any, error) {
	t, err := a.thread(p)
	if err == nil {
		t.session.Cancel()
	}
	return wire.Empty{}, err
}

// cancelRequest can only mean a prompt: any other request has been answered by now.
func (a *agent) cancelRequest(_ rpc.Request, p rpc.CancelParams) (any, error) {
	a.mu.Lock()
	t := a.prompts[string(p.RequestID)]
	a.mu.Unlock()
	if t != nil {
		t.session.Cancel()
	}
	return wire.Empty{}, nil
}

func blockOf(c wire.ContentBlock) (session.Block, error) {
	switch r := c.Resource; {
	case c.Type == "text" && c.Text != nil:
		return session.Block{Text: *c.Text}, nil
	case c.Type == "image" && c.Data != "":
		return imageOf(c.Data, c.MimeType)
	case c.Type == "resource_link" && c.URI != "":
		return session.Block{URI: c.URI, Name: c.Name}, nil
	case c.Type == "resource" && r != nil && r.URI != "" && r.Text != nil:
		return session.Block{URI: r.URI, Text: *r.Text, Embedded: true}, nil
	case c.Type == "resource" && r != nil && r.URI != "":
		return blobOf(r)
	}
	if member := map[string]string{"text": "text", "image": "data", "resource_link": "uri", "resource": "resource with a uri"}[c.Type]; member != "" {
		return session.Block{}, fmt.Errorf("a block of type %s needs its %s", c.Type, member)
	}
	return session.Block{}, fmt.Errorf("blocks of type %.40q are not supported; send text, image, resource or resource_link", c.Type)
}

var errBase64 = errors.New("the data is not valid base64")

func imageOf(encoded, mediaType string) (session.Block, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return session.Block{}, errBase64
	}
	return session.ImageBlock(data, mediaType)
}

// blobOf takes a resource that is not text as an image, or else as a mere link.
func blobOf(r *wire.Resource) (session.Block, error) {
	data, err := base64.StdEncoding.DecodeString(r.Blob)
	if err != nil {
		return session.Block{}, errBase64
	}
	if image, err := session.ImageBlock(data, r.MimeType); err == nil {
		return image, nil
	}
	if utf8.Valid(data) && !strings.ContainsRune(string(data), 0) {
		return session.Block{URI: r.URI, Text: string(data), Embedded: true}, nil
	}
	return session.Block{URI: r.URI}, nil
}

func contentOf(b session.Block) wire.ContentBlock {
	switch {
	case b.Image != nil:
		return wire.ContentBlock{Type: "image", Data: b.Image.Data, MimeType: b.Image.MediaType}
	case b.Embedded:
		return wire.ContentBlock{Type: "resource", Resource: &wire.Resource{URI: b.URI, Text: &b.Text}}
	case b.URI != "":
		return wire.ContentBlock{Type: "resource_link", URI: b.URI, Name: cmp.Or(b.Name, b.URI)}
	}
	return wire.Text(b.Text)
}
