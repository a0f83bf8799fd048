package luaplugins

import (
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/bind"
)

const maxBuffer = 16 << 20

// buffer is lines of text. Their styles are kept for Lua, and never shown.
type buffer struct {
	// Guarded by the VM's lock.
	values   []lua.LValue
	handlers map[string]*lua.LFunction
	firing   bool

	mu       sync.Mutex
	lines    []string
	size     int
	follower func(line string)
	followed int // The lines that it has had.
}

func (*buffer) Class() string { return "Buf" }

type bufferOptions struct {
	Scratch bool `lua:"scratch"`
}

func newBuffer(c *call, opts bufferOptions) *buffer {
	b := &buffer{handlers: map[string]*lua.LFunction{}}
	if c.tool != nil && !opts.Scratch && !c.tool.hasBuffer {
		_ = c.tool.show(b) // It is running.
	}
	return b
}

// textOf returns the text of a string, a buffer, or a line of spans.
func textOf(v lua.LValue) string {
	var out strings.Builder
	switch v := v.(type) {
	case *lua.LUserData:
		if b, ok := v.Value.(*buffer); ok {
			return b.text()
		}
	case *lua.LTable:
		for _, span := range bind.Items(v) {
			if pair, ok := span.(*lua.LTable); ok {
				span = pair.RawGetInt(1)
			}
			out.WriteString(lua.LVAsString(span))
		}
		return out.String()
	}
	return lua.LVAsString(v)
}

func (b *buffer) text() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.lines, "\n")
}

// follow passes on each line that lengthens the buffer.
func (b *buffer) follow(follower func(string)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.follower, b.followed = follower, 0
	b.catchUp()
}

func (b *buffer) catchUp() {
	for ; b.follower != nil && b.followed < len(b.lines); b.followed++ {
		b.follower(b.lines[b.followed])
	}
}

func (b *buffer) put(c *call, values []lua.LValue, afresh bool) error {
	texts := mapped(values, textOf)
	b.mu.Lock()
	if afresh {
		b.values, b.lines, b.size = nil, nil, 0
	}
	for i, line := range texts {
		b.size += len(line) + 32
		if b.size <= maxBuffer { // What is beyond that, nobody would read.
			b.values, b.lines = append(b.values, values[i]), append(b.lines, line)
		}
	}
	b.catchUp()
	b.mu.Unlock()
	return b.fire(c, "change", lua.LNil)
}

func (b *buffer) addLine(c *call, line lua.LValue) error     { return b.put(c, []lua.LValue{line}, false) }
func (b *buffer) addLines(c *call, lines []lua.LValue) error { return b.put(c, lines, false) }
func (b *buffer) setLines(c *call, lines []lua.LValue) error { return b.put(c, lines, true) }

func (b *buffer) getLines(c *call) []lua.LValue {
	return mapped(b.values, func(line lua.LValue) lua.LValue {
		if line.Type() == lua.LTTable {
			return line
		}
		return c.encode([][]lua.LValue{{line}})
	})
}

func (b *buffer) on(event string, fn *lua.LFunction) { b.handlers[event] = fn }

func (b *buffer) fire(c *call, event string, detail lua.LValue) error {
	if b.handlers[event] == nil || b.firing {
		return nil
	}
	b.firing = true
	defer func() { b.firing = false }()
	_, err := c.invoke(b.handlers[event], detail)
	return err
}
