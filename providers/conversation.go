package providers

import (
	"slices"
	"strings"
)

// Conversation is what a model is sent. Within an epoch its system prompt and
// tools are fixed and its messages only grow, which keeps prompt caches warm
// and signatures valid, and lets it encode each message once.
//
// It is not safe for concurrent use.
type Conversation struct {
	system        string
	tools         []ToolSpec
	messages      []Message
	reasoningFrom int // The first message whose reasoning was written in this epoch.

	imagesFrom int  // The first message whose images are sent.
	noImages   bool // For now, none are.

	memo memo
}

// memo is the encoding of the messages before count. Its bytes never change,
// since an abandoned request may still be reading them.
type memo struct {
	format   Format
	preamble []byte
	messages []byte
	count    int
}

// Begin starts an epoch. Earlier messages stay, but their reasoning, which is
// bound to its model and prefix, is no longer sent.
func (c *Conversation) Begin(system string) {
	c.system, c.imagesFrom = system, 0
	c.ForgetReasoning()
}

// ForgetReasoning stops the reasoning so far from being sent.
func (c *Conversation) ForgetReasoning() {
	c.reasoningFrom, c.memo = len(c.messages), memo{}
}

// ForgetImages stops the images so far from being sent in this epoch.
func (c *Conversation) ForgetImages() { c.imagesFrom, c.memo = len(c.messages), memo{} }

// TryWithoutImages leaves out every image until it is called with false.
func (c *Conversation) TryWithoutImages(noImages bool) { c.noImages, c.memo = noImages, memo{} }

// SendsImages reports whether any image would be sent to a model that can see.
func (c *Conversation) SendsImages() bool {
	return slices.ContainsFunc(c.messages[c.imagesFrom:], func(m Message) bool {
		return slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Image != nil })
	})
}

// SetTools gives the epoch its tools, before its first request.
func (c *Conversation) SetTools(tools []ToolSpec) { c.tools = tools }

// HasTools reports whether any tools are offered. Servers reject a choice among none.
func (c *Conversation) HasTools() bool { return len(c.tools) > 0 }

// Append adds a message, which must not change afterwards.
func (c *Conversation) Append(m Message) { c.messages = append(c.messages, m) }

// Truncate keeps only the first n messages.
func (c *Conversation) Truncate(n int) {
	c.messages = c.messages[:n]
	c.reasoningFrom, c.imagesFrom = min(c.reasoningFrom, n), min(c.imagesFrom, n)
	c.memo = memo{}
}

// Message returns the message at an index.
func (c *Conversation) Message(i int) Message { return c.messages[i] }

// Messages returns the messages, which the caller must not change.
func (c *Conversation) Messages() []Message { return c.messages }

// Replace puts other messages in place of the conversation's. An epoch must begin after it.
func (c *Conversation) Replace(messages []Message) {
	c.messages = messages
	c.reasoningFrom, c.imagesFrom = len(messages), 0
	c.memo = memo{}
}

// Tokens estimates the size of the conversation.
func (c *Conversation) Tokens() int {
	return len(c.system)/bytesPerToken + EstimateTools(c.tools) + EstimateMessages(c.messages)
}

// TextTokens is a low estimate: it leaves out what a server may not put in the
// prompt, and the runs of spaces that cost next to nothing.
func (c *Conversation) TextTokens(withTools bool) int {
	size := len(c.system)
	for _, m := range c.messages {
		for _, p := range m.Parts {
			if p.Kind != ThoughtPart {
				size += len(p.Text) + len(p.Args) - 2*strings.Count(p.Text, "  ")
			}
		}
	}
	if withTools {
		return size/bytesPerToken + EstimateTools(c.tools)
	}
	return size / bytesPerToken
}

const (
	bytesPerToken = 4
	imageTokens   = 1500
)

// Estimate guesses at the tokens of some parts.
func Estimate(parts ...Part) (tokens int) {
	for _, p := range parts {
		tokens += 1 + (len(p.Text)+len(p.Args))/bytesPerToken
		if p.Image != nil {
			tokens += imageTokens
		}
	}
	return tokens
}

// EstimateMessages guesses at the tokens of some messages.
func EstimateMessages(messages []Message) (tokens int) {
	for _, m := range messages {
		tokens += Estimate(m.Parts...)
	}
	return tokens
}

// EstimateTools guesses at the tokens of some tools' definitions.
func EstimateTools(tools []ToolSpec) (tokens int) {
	for _, t := range tools {
		tokens += (len(t.Name) + len(t.Description) + len(t.Schema)) / bytesPerToken
	}
	return tokens
}

// Len is the number of messages.
func (c *Conversation) Len() int { return len(c.messages) }

// Format is how one wire writes a conversation for one model. Its values must
// be comparable: an equal Format gives equal bytes.
type Format interface {
	// Preamble encodes the system prompt and the tools.
	Preamble(system string, tools []ToolSpec) []byte
	// Message appends a message, which is one of the newest if recent is set.
	Message(dst []byte, m Message, recent bool) []byte
}

// Encode returns the preamble, the older messages and the last few, of which
// only those last are encoded anew on each call.
func (c *Conversation) Encode(f Format, recent int, vision bool) (preamble, older, newest []byte) {
	if c.memo.format != f {
		c.memo = memo{format: f, preamble: f.Preamble(c.system, c.tools)}
	}
	for ; c.memo.count < len(c.messages)-recent; c.memo.count++ {
		c.memo.messages = f.Message(c.memo.messages, c.sendable(c.memo.count, vision), false)
	}
	for i := c.memo.count; i < len(c.messages); i++ {
		newest = f.Message(newest, c.sendable(i, vision), true)
	}
	return c.memo.preamble, c.memo.messages, newest
}

// sendable returns a message without what this epoch's model would reject.
func (c *Conversation) sendable(i int, vision bool) Message {
	m := c.messages[i]
	m.Parts = slices.Clone(m.Parts)
	if i < c.reasoningFrom {
		m.Parts = slices.DeleteFunc(m.Parts, func(p Part) bool { return p.Kind == ThoughtPart })
	}
	for j := range m.Parts {
		p := &m.Parts[j]
		if i < c.reasoningFrom {
			p.Opaque = nil
		}
		if p.Image != nil && (!vision || c.noImages || i < c.imagesFrom) {
			p.Image, p.Text = nil, p.Text+"[An image was left out: this model cannot take it.]"
			if p.Kind == ImagePart {
				p.Kind = TextPart
			}
		}
	}
	return m
}
