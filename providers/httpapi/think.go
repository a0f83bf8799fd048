package httpapi

import (
	"strings"

	"maki/providers"
)

const thinkOpen, thinkClose = "<think>", "</think>"

type thinkState int

const (
	beforeText thinkState = iota
	inThought
	afterThought
	inText
)

// ThinkSplitter writes a reply's text, but as a thought what it opens with in
// <think> tags: a server with no parser for its model leaves them in.
type ThinkSplitter struct {
	state thinkState
	held  string // What may turn out to be part of a tag.
}

// Write takes the next piece of text.
func (s *ThinkSplitter) Write(draft *providers.Draft, text string) {
	text, s.held = s.held+text, ""
	switch s.state {
	case inText:
		draft.Write(providers.TextPart, text)
	case beforeText:
		start := strings.TrimLeft(text, " \t\r\n")
		if thought, ok := strings.CutPrefix(start, thinkOpen); ok {
			s.state = inThought
			s.Write(draft, thought)
		} else if strings.HasPrefix(thinkOpen, start) {
			s.held = text
		} else {
			s.state = inText
			s.Write(draft, text)
		}
	case inThought:
		thought, rest, closed := strings.Cut(text, thinkClose)
		if at := strings.LastIndexByte(text, '<'); !closed && at >= 0 && strings.HasPrefix(thinkClose, text[at:]) {
			thought, s.held = text[:at], text[at:]
		}
		if draft.Write(providers.ThoughtPart, thought); closed {
			s.state = afterThought
			s.Write(draft, rest)
		}
	case afterThought:
		if text = strings.TrimLeft(text, "\r\n"); text != "" {
			s.state = inText
			s.Write(draft, text)
		}
	}
}

// End writes what was held back.
func (s *ThinkSplitter) End(draft *providers.Draft) {
	if s.state == inThought {
		draft.Write(providers.ThoughtPart, s.held)
	} else {
		draft.Write(providers.TextPart, s.held)
	}
	s.held = ""
}
