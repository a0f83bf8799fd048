package luaplugins

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/text"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
	"maki/session"
)

func commandAPI() topic {
	return topic{"Commands", "A command is a slash command in the editor. Its handler gets `{args, fargs}`, and answers with `maki.ui.flash`.", []*function{
		def("api.register_command(spec)", registerCommand, "Adds a command. nargs is 0 (the default), 1, `?`, `*` or `+`; a line with too many words goes to the model.").throws(),
		def("api.run_command(line)", runCommand, "Starts a command, if the caller has the permissions for all that it could do."),
		def("api.register_action(name, fn, opts?)", registerAction, "Returns the name under which maki.ui.action runs fn.").throws(),
		def("ui.action(name)", runAction, "Runs a plugin's action, if the caller has its capabilities."),
	}}
}

type command struct {
	Name        string         `lua:"name,required"`
	Description string         `lua:"description"`
	NArgs       string         `lua:"nargs" oneof:"0 1 ? * +"`
	Handler     *lua.LFunction `lua:"handler,required"`

	o *owner
}

func registerCommand(c *call, cmd *command) error {
	cmd.o = c.o
	cmd.Name = strings.TrimPrefix(strings.TrimSpace(cmd.Name), "/")
	odd := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }
	if cmd.Name == "" || len(cmd.Name) > 64 || strings.ContainsFunc(cmd.Name, odd) {
		return fmt.Errorf("the name %.80q must be one word of up to 64 bytes", cmd.Name)
	}
	return c.register(true, func(r *registered) {
		r.commands = replaced(r.commands, cmd, func(other *command) bool { return strings.EqualFold(other.Name, cmd.Name) })
	})
}

func (cmd *command) command(st *seat) session.Command {
	most, hint := cmd.arity()
	return session.Command{
		Name: cmd.Name, Description: text.Line(cmd.Description, 300), Hint: hint, Plugin: cmd.o.String(),
		Takes: func(args string) bool { return len(strings.Fields(args)) <= most },
		Run: func(inv *session.Invocation) (string, error) {
			inv.Defer(func(ctx context.Context) (string, error) { return "", cmd.run(ctx, st, inv) })
			return "", nil
		},
	}
}

// arity returns how many words the command takes at most, and how its hint puts that.
func (cmd *command) arity() (most int, hint string) {
	switch cmd.NArgs {
	case "1":
		return 1, "argument"
	case "?":
		return 1, "[argument]"
	case "+":
		return math.MaxInt, "arguments"
	case "*":
		return math.MaxInt, "[arguments]"
	}
	return 0, ""
}

// run returns once the handler and all that it has started have ended.
func (cmd *command) run(ctx context.Context, st *seat, inv *session.Invocation) error {
	st.focus(cmd.o.rt)
	st.events.flush(ctx)
	e, letGo := cmd.o.rt.errandFor(ctx, st)
	defer letGo()
	e.command = inv
	e.nextRun = func() context.Context {
		if e.ctx.Err() != nil {
			return nil
		}
		_ = st.s.SuggestTitle("/" + cmd.Name + " " + inv.Args) // If the log cannot be written, the run says so.
		return inv.Start()
	}
	failed := make(chan error, 1)
	go func() {
		defer e.release()
		failed <- e.do(e.ctx, cmd.o, func(c *call) error { return cmd.handle(c, inv.Args) })
	}()
	<-e.ctx.Done()
	err := e.failure()
	if errors.Is(err, context.Canceled) {
		return err
	}
	if err == nil {
		err = <-failed
	}
	if err != nil {
		return session.Invalid("%s", text.Head(cmd.o.blame(err).Error(), 4<<10))
	}
	return nil
}

func (cmd *command) handle(c *call, args string) error {
	_, err := c.invoke(cmd.Handler, struct {
		Args  string   `lua:"args"`
		Words []string `lua:"fargs"`
	}{args, strings.Fields(args)})
	return err
}

func runCommand(c *call, line string) error {
	st, err := c.session(sessionOption{})
	if err != nil {
		return err
	}
	name, args := text.CutWord(strings.TrimPrefix(strings.TrimSpace(line), "/"))
	found, ok := st.s.FindCommand(name)
	if !ok || found.Takes != nil && !found.Takes(args) {
		return fmt.Errorf("unknown command /%s, or too many arguments for it", text.Line(name, 80))
	}
	price, allowed := commandPrice(strings.ToLower(found.Name), args)
	var (
		own   *command
		hosts []string
	)
	for _, cmd := range collect(c.rt, func(o *owner) []*command { return o.commands }) {
		if cmd.Name == found.Name && cmd.o.String() == found.Plugin {
			own, hosts = cmd, cmd.o.Hosts
			price, allowed = cmd.o.Grants&everything, true
		}
	}
	if !allowed {
		return fmt.Errorf("permission denied: only the user may run /%s in this way", found.Name)
	}
	if err := c.o.mayBorrow(price, hosts); err != nil {
		return errors.New(err.Error()) // It is to be returned, not thrown.
	}
	if own != nil {
		return own.spawn(c, st, args)
	}
	c.wait(func() { err = c.invokeBuiltIn(st, found.Name, args) })
	return err
}

// spawn runs a command for Lua. It can start a turn only as its caller could.
func (cmd *command) spawn(c *call, st *seat, args string) error {
	e, depth := c.host(), c.depth+1
	if depth > maxDepth {
		return errors.New("commands are nested too deeply")
	}
	if e.nextRun == nil {
		e = cmd.o.errand(st)
		defer e.release()
		c.outlive(e, "/"+cmd.Name, false)
	}
	return c.spawn(e, func(begun func()) {
		e.fail(cmd.o, e.do(e.ctx, cmd.o, func(c *call) error {
			begun()
			c.depth = depth
			return cmd.handle(c, args)
		}))
	})
}

func (c *call) invokeBuiltIn(st *seat, name, args string) error {
	e := c.host()
	if e.rt.commandsOpen.Add(1) > 64 {
		e.rt.commandsOpen.Add(-1)
		return errors.New("too many commands are running")
	}
	if e.command != nil { // Its prompt stays open for the other command, though its task does not wait.
		e.hold()
	}
	done := func(o session.Outcome) {
		st.s.ShowFailure(o.Err)
		e.rt.commandsOpen.Add(-1)
		if e.command != nil {
			e.release()
		}
	}
	started, err := st.s.Invoke(name, args, done)
	if !started {
		done(session.Outcome{})
	}
	return err
}

type action struct {
	o    *owner
	name string
	fn   *lua.LFunction
	cost pack.Grants
}

func registerAction(c *call, name string, fn *lua.LFunction, opts capability) (string, error) {
	cost, err := opts.grants()
	if err != nil {
		return "", err
	}
	a := &action{c.o, c.o.name + "." + name, fn, cost}
	return a.name, c.register(false, func(r *registered) {
		r.actions = replaced(r.actions, a, func(other *action) bool { return other.name == a.name })
	})
}

func runAction(c *call, name string) error {
	for _, a := range collect(c.rt, func(o *owner) []*action { return o.actions }) {
		if a.name != name {
			continue
		}
		if err := c.o.mayBorrow(a.cost, a.o.Hosts); err != nil && a.o != c.o {
			return err
		}
		_, err := vm.Call(c.L, a.fn)
		return err
	}
	return errNoUI
}
