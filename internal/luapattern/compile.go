// Package luapattern matches the patterns of Lua 5.1, with %f and %g, against
// bytes. Unlike Lua, it finds a malformed pattern at once, whatever the subject.
//
// It may import no other package of Maki.
package luapattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxCaptures is Lua's limit.
const MaxCaptures = 32

// maxRepeats bounds the matcher's recursion.
const maxRepeats = 5000

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	// Literal is text that every match holds. It may be empty.
	Literal string
	// BarePipe says that the pattern has a | outside a class. That is an ordinary
	// character, though its author very likely meant "or".
	BarePipe bool

	items    []item
	anchored bool
	prefix   string // Every match begins with it.
	captures int
}

// AnchorsStart reports whether the pattern begins with ^.
func (p *Pattern) AnchorsStart() bool { return p.anchored }

// AnchorsEnd reports whether the pattern ends with $.
func (p *Pattern) AnchorsEnd() bool { return len(p.items) > 0 && p.items[len(p.items)-1].op == end }

type op uint8

const (
	one      op = iota // A byte of the set.
	optional           // ?
	greedy             // *
	lazy               // -
	open
	position // ()
	shut
	again // %1
	balance
	frontier
	end
)

type item struct {
	op      op
	set     set
	capture int
	a, b    byte // The pair of %b.
}

type set [4]uint64

func (s *set) has(c byte) bool { return s[c>>6]&(1<<(c&63)) != 0 }

func (s *set) add(from, to byte) {
	for c := int(from); c <= int(to); c++ {
		s[c>>6] |= 1 << (c & 63)
	}
}

func (s *set) invert() { *s = set{^s[0], ^s[1], ^s[2], ^s[3]} }

// classes gives the ranges of each class, as pairs, in the C locale.
var classes = map[byte]string{
	'a': "azAZ", 'c': "\x00\x1f\x7f\x7f", 'd': "09", 'g': "!~", 'l': "az", 'p': "!/:@[`{~",
	's': "\t\r  ", 'u': "AZ", 'w': "azAZ09", 'x': "09afAF", 'z': "\x00\x00",
}

// addEscape adds what follows a %, and reports whether that is a plain character.
func (s *set) addEscape(c byte) (plain bool) {
	ranges, ok := classes[c|0x20]
	if !ok || c < 'A' {
		s.add(c, c)
		return true
	}
	var class set
	for i := 0; i < len(ranges); i += 2 {
		class.add(ranges[i], ranges[i+1])
	}
	if c < 'a' {
		class.invert()
	}
	for i := range s {
		s[i] |= class[i]
	}
	return false
}

type compiler struct {
	Pattern
	rest     string
	unclosed []int
	run      []byte // The plain characters just read.
	begun    bool   // Something other than those has been.
}

// Compile parses a pattern.
func Compile(pattern string) (*Pattern, error) {
	c := new(compiler)
	c.rest, c.anchored = strings.CutPrefix(pattern, "^")
	for c.rest != "" {
		if err := c.next(); err != nil {
			return nil, err
		}
	}
	if len(c.unclosed) > 0 {
		return nil, errors.New("unfinished capture")
	}
	repeats := 0
	for _, it := range c.items {
		if it.op == optional || it.op == greedy || it.op == lazy {
			repeats++
		}
	}
	if repeats > maxRepeats {
		return nil, errors.New("pattern too complex")
	}
	c.endRun()
	return &c.Pattern, nil
}

func (c *compiler) endRun() {
	if !c.begun {
		c.prefix = string(c.run)
	}
	if len(c.run) > len(c.Literal) {
		c.Literal = string(c.run)
	}
	c.run, c.begun = c.run[:0], true
}

func (c *compiler) take(prefix string) (ok bool) {
	c.rest, ok = strings.CutPrefix(c.rest, prefix)
	return ok
}

func (c *compiler) next() (err error) {
	var it item
	switch {
	case c.take("("):
		if it = (item{op: position, capture: c.captures}); !c.take(")") {
			it.op, c.unclosed = open, append(c.unclosed, c.captures)
		}
		if c.captures++; c.captures > MaxCaptures {
			return errors.New("too many captures")
		}
	case c.take(")"):
		if len(c.unclosed) == 0 {
			return errors.New("invalid pattern capture")
		}
		it, c.unclosed = item{op: shut, capture: c.unclosed[len(c.unclosed)-1]}, c.unclosed[:len(c.unclosed)-1]
	case c.rest == "$":
		it, c.rest = item{op: end}, ""
	case c.take("%b"):
		if len(c.rest) < 2 {
			return errors.New("malformed pattern (missing arguments to '%b')")
		}
		it, c.rest = item{op: balance, a: c.rest[0], b: c.rest[1]}, c.rest[2:]
		c.endRun()
	case c.take("%f"):
		if it.op = frontier; !c.take("[") {
			return errors.New("missing '[' after '%f' in pattern")
		}
		err = c.class(&it.set)
	case len(c.rest) > 1 && c.rest[0] == '%' && '0' <= c.rest[1] && c.rest[1] <= '9':
		it, c.rest = item{op: again, capture: int(c.rest[1]) - '1'}, c.rest[2:]
		if it.capture < 0 || it.capture >= c.captures || slices.Contains(c.unclosed, it.capture) {
			return fmt.Errorf("invalid capture index %%%d", it.capture+1)
		}
		c.endRun()
	default:
		return c.single()
	}
	c.items = append(c.items, it)
	return err
}

// single reads what matches one byte, and how often.
func (c *compiler) single() error {
	var it item
	char, plain := c.rest[0], false
	switch c.rest = c.rest[1:]; {
	case char == '.':
		it.set.invert()
	case char == '[':
		if err := c.class(&it.set); err != nil {
			return err
		}
	case char == '%' && c.rest == "":
		return errors.New("malformed pattern (ends with '%')")
	case char == '%':
		char, c.rest = c.rest[0], c.rest[1:]
		plain = it.set.addEscape(char)
	default:
		it.set.add(char, char)
		plain, c.BarePipe = true, c.BarePipe || char == '|'
	}
	switch {
	case c.take("?"):
		it.op = optional
	case c.take("*"):
		it.op = greedy
	case c.take("-"):
		it.op = lazy
	}
	if c.items = append(c.items, it); plain && it.op == one {
		c.run = append(c.run, char)
	} else {
		c.endRun()
	}
	if it.op == one && c.take("+") {
		c.items = append(c.items, item{op: greedy, set: it.set})
		c.endRun()
	}
	return nil
}

// class reads a set, after its [. A ] that comes first is a member.
func (c *compiler) class(s *set) error {
	inverted := c.take("^")
	size := 0
	for ; size == 0 || size >= len(c.rest) || c.rest[size] != ']'; size++ {
		if size >= len(c.rest) {
			return errors.New("malformed pattern (missing ']')")
		}
		if c.rest[size] == '%' {
			size++
		}
	}
	for i := 0; i < size; i++ {
		switch char := c.rest[i]; {
		case char == '%':
			i++
			s.addEscape(c.rest[i])
		case i+2 < size && c.rest[i+1] == '-':
			s.add(char, c.rest[i+2])
			i += 2
		default:
			s.add(char, char)
		}
	}
	if c.rest = c.rest[size+1:]; inverted {
		s.invert()
	}
	return nil
}
