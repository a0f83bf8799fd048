package luaplugins

import (
	"strconv"
	"strings"
	"sync/atomic"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/text"
)

type window struct {
	Width   int  `lua:"width"`
	Height  int  `lua:"height"`
	Visible bool `lua:"visible"`
	closed  bool
	title   string
	buffer  *buffer
	say     func(string)
	shown   atomic.Bool
}

func (*window) Class() string { return "Win" }

type windowOptions struct {
	Title   lua.LValue `lua:"title"`
	Width   lua.LValue `lua:"width"`
	Height  lua.LValue `lua:"height"`
	Visible *bool      `lua:"visible"`
}

// extent takes a number of cells, or a share such as "80%".
func extent(v lua.LValue, whole int) int {
	if v == nil {
		return whole
	}
	digits, isShare := strings.CutSuffix(v.String(), "%")
	n, err := strconv.ParseFloat(digits, 64)
	if isShare {
		n *= float64(whole) / 100
	}
	if err != nil || !(n >= 1) {
		return whole
	}
	return int(min(n, float64(whole)))
}

func openWindow(c *call, b *buffer, opts windowOptions) *window {
	w := &window{
		Width: extent(opts.Width, columns), Height: extent(opts.Height, rows), Visible: valueOr(opts.Visible, true),
		title: strings.TrimSpace(textOf(opts.Title)), buffer: b, say: c.say,
	}
	w.shown.Store(!w.Visible || c.o.loading()) // One that is opened at start-up is part of a screen.
	c.atEnd = append(c.atEnd, func() { w.say(w.picture(c)) })
	return w
}

// picture returns the window as a message, or "" if it is empty or has been shown.
func (w *window) picture(c *call) string {
	lines := mapped(strings.Split(w.buffer.text(), "\n"), func(line string) string { return strings.TrimRight(line, " ") })
	body := strings.Trim(strings.Join(lines, "\n"), "\n")
	if body == "" || w.shown.Swap(true) {
		return ""
	}
	return strings.TrimSpace(w.title + "\n" + text.Fence(text.Ends(c.rt.m.host.Secrets.Mask(body), maxFlash-1000)))
}

func (w *window) close(c *call) error {
	w.Visible, w.closed = false, true
	if picture := w.picture(c); picture != "" {
		return c.later(func() { w.say(picture) })
	}
	return nil
}

// receive never waits, so a loop that does not heed the end is stopped as a busy one.
func (w *window) receive(c *call, _ lua.LValue) (*map[string]string, error) {
	if w.closed {
		return nil, nil
	}
	return &map[string]string{"type": "close"}, w.close(c)
}
