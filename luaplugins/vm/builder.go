package vm

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A builder makes a string, within the memory limit.
type builder struct {
	l    *lua.LState
	text strings.Builder
}

func (b *builder) grow(n int) {
	if b.text.Cap()-b.text.Len() < n {
		reserve(b.l, 2*b.text.Cap()+n, 1)
		b.text.Grow(n)
	}
}

func (b *builder) add(s string) {
	b.grow(len(s))
	b.text.WriteString(s)
}

func (b *builder) pad(with string, count int) {
	b.grow(max(0, count))
	for range count {
		b.text.WriteString(with)
	}
}

func (b *builder) push() int { return pushString(b.l, b.text.String()) }
