package luaplugins

import (
	"errors"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/text"
	"maki/luaplugins/vm"
	"maki/session"
)

const (
	maxFlash = 64 << 10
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
		def("ui.open_win(buf, opts?)", openWindow, "Shows a buffer as it is when the plugin waits for a key, closes it or returns. The window has width, height and visible."),
		def("Win:recv(ms?)", (*window).receive, "`{type = \"close\"}` once, and then nil.").throws(),
		def("Win:close()", (*window).close, "Closes the window.").throws(),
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
	message = text.Ends(c.rt.m.host.Secrets.Mask(message), maxFlash)
	if strings.TrimSpace(message) == "" {
		return
	}
	switch st, host := c.current(), c.host(); {
	case st == nil:
		c.rt.complain(c.o.String() + ": " + message)
	case st.s.Context().Err() != nil:
	case host.command != nil && host.ctx.Err() == nil:
		st.s.ShowFailure(st.s.Answer(message))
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
		r.notifier = nil
		if fn != nil {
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

func unstyled(source string, _ ...lua.LValue) [][][]string {
	return mapped(strings.Split(source, "\n"), func(line string) [][]string { return [][]string{{line, ""}} })
}
