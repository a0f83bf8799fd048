package luapattern

import (
	"context"
	"strings"
)

// Span is a stretch of the subject, from byte Start up to End. For a position
// capture, End is -1.
type Span struct{ Start, End int }

// Match is where a pattern matched.
type Match struct {
	Span
	Captures []Span
}

// pollEvery is how many steps pass between looks at the context.
const pollEvery = 1 << 14

type matcher struct {
	ctx      context.Context
	subject  string
	captures [MaxCaptures]Span // A slice would be moved to the heap.
	fuel     int
	err      error
}

// Find returns the first match at or after the byte from, or nil. Patterns can
// take exponential time, so it gives up when ctx ends.
func (p *Pattern) Find(ctx context.Context, subject string, from int) (*Match, error) {
	m := matcher{ctx: ctx, subject: subject, fuel: pollEvery}
	for start := from; start <= len(subject); start++ {
		if !p.anchored {
			skip := strings.Index(subject[start:], p.prefix)
			if skip < 0 {
				break
			}
			start += skip
		}
		if end := m.match(p.items, start); end >= 0 {
			return &Match{Span{start, end}, append([]Span(nil), m.captures[:p.captures]...)}, nil
		}
		if p.anchored || m.err != nil {
			break
		}
	}
	return nil, m.err
}

// match returns where items end if they match at a place, or else -1. It
// recurses once for each repetition in the pattern, whatever the subject.
func (m *matcher) match(items []item, at int) int {
	if m.fuel -= len(items); m.fuel < 0 && m.err == nil {
		m.fuel, m.err = pollEvery, m.ctx.Err()
	}
	s := m.subject
	for i := 0; i < len(items) && at >= 0 && m.err == nil; i++ {
		switch it := &items[i]; it.op {
		case one:
			if at == len(s) || !it.set.has(s[at]) {
				return -1
			}
			at++
		case optional, greedy, lazy:
			return m.repeat(it, items[i+1:], at)
		case open, position:
			m.captures[it.capture] = Span{at, -1}
		case shut:
			m.captures[it.capture].End = at
		case again:
			c := m.captures[it.capture]
			if m.fuel -= max(0, c.End-c.Start); c.End < 0 || !strings.HasPrefix(s[at:], s[c.Start:c.End]) {
				return -1
			}
			at += c.End - c.Start
		case balance:
			at = m.balance(it, at)
		case frontier:
			if it.set.has(byteAt(s, at-1)) || !it.set.has(byteAt(s, at)) {
				return -1
			}
		case end:
			if at < len(s) {
				return -1
			}
		}
	}
	if m.err != nil {
		return -1
	}
	return at
}

func (m *matcher) repeat(it *item, rest []item, at int) int {
	s := m.subject
	if it.op == lazy {
		for ; m.err == nil; at++ {
			if end := m.match(rest, at); end >= 0 || at == len(s) || !it.set.has(s[at]) {
				return end
			}
		}
		return -1
	}
	far := at
	for far < len(s) && it.set.has(s[far]) && (it.op == greedy || far == at) {
		far++
	}
	for ; far >= at && m.err == nil; far-- {
		if end := m.match(rest, far); end >= 0 {
			return end
		}
	}
	return -1
}

func (m *matcher) balance(it *item, at int) int {
	if at == len(m.subject) || m.subject[at] != it.a {
		return -1
	}
	for depth := 1; at+1 < len(m.subject); m.fuel-- {
		switch at++; m.subject[at] {
		case it.b:
			if depth--; depth == 0 {
				return at + 1
			}
		case it.a:
			depth++
		}
	}
	return -1
}

// byteAt takes the subject to have a NUL before it and after it.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}
