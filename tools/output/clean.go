// Package output tames what commands print: it removes terminal codes and
// secrets, and keeps the head and tail of a flood.
//
// It may import internal.
package output

import (
	"bytes"
	"unicode/utf8"

	"maki/internal/secret"
)

// Cleaner passes on a stream without escape sequences, control characters
// (other than tab, CR and LF), invalid UTF-8 or secrets, in whole runes.
type Cleaner struct {
	secrets *secret.Set
	emit    func([]byte)
	state   state
	held    []byte // Plain text that may end inside a rune or a secret.
}

type state int

const (
	plain    state = iota
	escape         // After ESC.
	sequence       // After ESC [, up to a final byte.
	command        // After ESC ] and its kin, up to BEL or ESC.
)

// NewCleaner returns a Cleaner that calls emit, which must not keep its argument.
func NewCleaner(secrets *secret.Set, emit func([]byte)) *Cleaner {
	return &Cleaner{secrets: secrets, emit: emit}
}

func (c *Cleaner) Write(p []byte) (int, error) {
	c.strip(p)
	// Codes go first, since grep's colours can fall inside a secret.
	text := c.secrets.MaskBytes(c.held)
	end := len(text) - c.secrets.Unfinished(text)
	for i := end - 1; i >= 0 && i > end-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:end]) {
				end = i
			}
			break
		}
	}
	c.pass(text[:end])
	c.held = append(c.held[:0], text[end:]...)
	return len(p), nil
}

// Flush passes on what was held back, once the stream has ended.
func (c *Cleaner) Flush() {
	c.pass(c.held)
	c.held = nil
}

func (c *Cleaner) pass(text []byte) {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	if len(text) > 0 {
		c.emit(text)
	}
}

func (c *Cleaner) strip(p []byte) {
	for i := 0; i < len(p); i++ {
		if c.state == plain {
			from := i
			for i < len(p) && (p[i] >= ' ' || p[i] == '\n' || p[i] == '\t' || p[i] == '\r') {
				i++
			}
			if c.held = append(c.held, p[from:i]...); i == len(p) {
				return
			}
		}
		switch b := p[i]; {
		case b == 0x1b:
			c.state = escape
		case b == '\n': // No sequence spans lines, so a stray ESC costs one at most.
			c.state, c.held = plain, append(c.held, b)
		case c.state == escape && b == '[':
			c.state = sequence
		case c.state == escape && bytes.IndexByte([]byte("]P^_X"), b) >= 0:
			c.state = command
		case c.state == escape && b >= '0', c.state == sequence && b >= '@', c.state == command && b == '\a':
			c.state = plain
		}
	}
}
