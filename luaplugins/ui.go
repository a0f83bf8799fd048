package luaplugins

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/luaplugins/vm"
	"maki/session"
)

const (
	maxFlash  = 64 << 10
	maxBuffer = 16 << 20
	// The size of the terminal that is not there.
	columns, rows = 120, 40
)

var errNoUI = errors.New("no interactive UI attached")

func uiAPI() topic {
	nothing, absent := func(...lua.LValue) {}, func(...lua.LValue) error { return errNoUI }
	t := topic{"Messages and windows", "There is no terminal. A window shows its buffer once, as a message, and then closes, so a picker lists its choices and returns.", []*function{
		def("ui.flash(message)", flash, "Sends the user a message. From a command, that is its answer.").throws(),
		def("notify(message, level?, opts?)", notify, "Calls the notify handler, or else flashes.").throws(),
		def("set_notify_handler(fn?)", setNotifier, "Sets the notify handler or, with nil, removes the caller's.").throws(),
		def("ui.choose(question, labels)", choose, "The number of the label that the user picks from a form, or nil. Where the editor has no forms it lists them. Only this Maki has it.").waits(),
		def("ui.buf(opts?)", newBuffer, "Makes a buffer. A line is a string, or a list of `{text, style}`. A tool's first buffer is its live output, unless scratch is set."),
		def("Buf:line(line)", (*buffer).addLine, "Adds a line.").throws(),
		def("Buf:lines(lines)", (*buffer).addLines, "Adds lines.").throws(),
		def("Buf:set_lines(lines)", (*buffer).setLines, "Replaces the lines.").throws(),
		def("Buf:get_lines()", (*buffer).getLines, "The lines, each as a list of spans."),
		def("Buf:len()", func(b *buffer) int { return len(b.values) }, "The number of lines."),
		def("Buf:on(event, fn)", (*buffer).on, "Has fn called at each `change`, or by Buf:click."),
		def("Buf:click(event?)", func(b *buffer, c *call, event lua.LValue) error { return b.fire(c, "click", event) }, "Calls the click function.").throws(),
		def("ui.open_win(buf, opts?)", openWindow, "Shows a buffer. The window has width, height and visible.").throws(),
		def("Win:recv(ms?)", (*window).receive, "`{type = \"close\"}` once, and then nil."),
		def("Win:close()", func(w *window) { w.Visible, w.closed = false, true }, "Closes the window."),
		def("Win:is_open()", func(w *window) bool { return !w.closed }, "Whether it has yet to close."),
		def("Win:is_visible()", func(w *window) bool { return w.Visible }, "The same, unless it is hidden."),
		def("Win:show()", func(w *window) { w.Visible = !w.closed }, "Sets visible."), def("Win:hide()", func(w *window) { w.Visible = false }, "Clears visible."),
		def("ui.highlight(code, ...)", unstyled, "The lines, as spans without a style."), def("ui.markdown(text, ...)", unstyled, "The lines, as spans without a style."),
		def("ui.terminal_size()", func() map[string]int { return map[string]int{"cols": columns, "rows": rows} }, "120 by 40."),
		def("ui.open_editor(...)", func(...lua.LValue) int { return -1 }, "Returns -1."),
		def("keymap.normalize(key)", func(key string) string { return key }, "Returns the key."),
		def("fn.mode()", func() string { return "n" }, "Returns `n`."),
	}}
	for _, name := range strings.Fields("Buf:blit Win:set_cursor Win:set_config ui.set_status_hint ui.set_window_title ui.set_mode ui.input_rules ui.theme_color ui.theme_style keymap.set keymap.del") {
		t.functions = append(t.functions, def(name+"(...)", nothing, "Has no effect."))
	}
	for _, name := range strings.Fields("ui.input ui.input_edit ui.input_decorate ui.input_submit fn.winsaveview fn.winrestview") {
		t.functions = append(t.functions, def(name+"(...)", absent, "Fails, as there is no terminal."))
	}
	return t
}

// say shows a message from a task. It is called without the VM's lock.
func (c *call) say(message string) {
	if message = text.Head(c.rt.m.host.Secrets.Mask(message), maxFlash); strings.TrimSpace(message) == "" {
		return
	}
	switch st, host := c.current(), c.host(); {
	case st == nil:
		c.rt.complain(c.o.String() + ": " + message)
	case st.s.Context().Err() != nil:
	case host.command != nil && host.ctx.Err() == nil:
		st.s.ShowFailure(session.Outcome{Err: st.s.Answer(message)})
	default:
		st.s.Tell(message)
	}
}

func flash(c *call, message lua.LValue) error {
	if message == lua.LNil {
		return errors.New("bad argument #1: message is required")
	}
	shown := vm.ToString(c.L, message)
	return c.later(func() { c.say(shown) })
}

type notifier struct{ fn *lua.LFunction }

func setNotifier(c *call, fn *lua.LFunction) error {
	return c.register(false, func(r *registered) {
		if r.notifier = nil; fn != nil {
			r.notifier = []*notifier{{fn}}
		}
	})
}

func notify(c *call, message string, level lua.LValue, opts *lua.LTable) error {
	handlers := collect(c.rt, func(o *owner) []*notifier { return o.notifier })
	if c.o.loading() {
		handlers = append(handlers, c.o.notifier...)
	}
	if len(handlers) > 0 && !c.notifying {
		c.notifying = true
		defer func() { c.notifying = false }()
		if _, err := c.invoke(handlers[len(handlers)-1].fn, message, level, opts); err == nil {
			return nil
		}
	}
	if opts != nil && lua.LVCanConvToString(opts.RawGetString("title")) {
		message = opts.RawGetString("title").String() + ": " + message
	}
	return flash(c, lua.LString(message))
}

func choose(c *call, question string, labels []string) *int {
	st, menu := c.current(), session.Menu{Question: question, Field: "choice"}
	for i, label := range labels {
		menu.Items = append(menu.Items, session.Item{Value: strconv.Itoa(i + 1), Label: c.rt.m.host.Secrets.Mask(text.Line(label, 200))})
	}
	if st == nil || labels == nil {
		return nil
	}
	picked, err := st.s.Pick(c.ctx, menu)
	if errors.Is(err, errors.ErrUnsupported) {
		c.say(question + "\n- " + strings.Join(mapped(menu.Items, func(item session.Item) string { return item.Label }), "\n- "))
	}
	if n, err := strconv.Atoi(picked); err == nil {
		return &n
	}
	return nil
}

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
		if b.size += len(line) + 32; b.size <= maxBuffer { // What is beyond that, nobody would read.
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

type window struct {
	Width   int  `lua:"width"`
	Height  int  `lua:"height"`
	Visible bool `lua:"visible"`
	closed  bool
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

func openWindow(c *call, b *buffer, opts windowOptions) (*window, error) {
	w := &window{Width: extent(opts.Width, columns), Height: extent(opts.Height, rows), Visible: opts.Visible == nil || *opts.Visible}
	title := ""
	if opts.Title != nil {
		title = strings.TrimSpace(textOf(opts.Title))
	}
	if !w.Visible || c.o.loading() { // One that is opened at start-up is part of a screen.
		return w, nil
	}
	return w, c.later(func() { // Plugins fill a window once they know its size.
		lines := mapped(strings.Split(b.text(), "\n"), func(line string) string { return strings.TrimRight(line, " ") })
		if body := strings.Trim(strings.Join(lines, "\n"), "\n"); body != "" {
			c.say(strings.TrimSpace(title + "\n" + text.Fence(text.Head(c.rt.m.host.Secrets.Mask(body), maxFlash-1000))))
		}
	})
}

// receive never waits, so a loop that does not heed the end is stopped as a busy one.
func (w *window) receive(_ lua.LValue) *map[string]string {
	if w.closed {
		return nil
	}
	w.Visible, w.closed = false, true
	return &map[string]string{"type": "close"}
}

func unstyled(source string, _ ...lua.LValue) [][][]string {
	return mapped(slices.Collect(strings.SplitSeq(source, "\n")), func(line string) [][]string { return [][]string{{line, ""}} })
}
