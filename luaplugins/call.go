package luaplugins

import (
	"os"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/luaplugins/bind"
	"maki/luaplugins/vm"
)

// call is a call of the API from Lua, or a task's way into Lua.
type call struct {
	L *lua.LState
	o *owner // Whose grants count.
	*task
}

func (c *call) encoder() bind.Encoder { return bind.Encoder{L: c.L, Wrap: c.wrap} }

func (c *call) encode(v any) lua.LValue { return c.encoder().Encode(v) }

// invoke calls a Lua function with Go values.
func (c *call) invoke(fn lua.LValue, args ...any) ([]lua.LValue, error) {
	return vm.Call(c.L, fn, mapped(args, c.encode)...)
}

// dir is where relative paths start.
func (c *call) dir() string {
	if st := c.current(); st != nil {
		return st.s.Dir()
	}
	if root := c.rt.source.root(); root != "" {
		return root
	}
	dir, _ := os.Getwd() // If it is gone, so is whatever a relative path names.
	return dir
}

// env is the environment of the task's session.
func (c *call) env() config.Env {
	if c.seat != nil {
		return c.seat.s.Catalog().Env
	}
	return c.rt.env()
}

// current is the session that caused the task, or else the one last used, or nil.
func (c *call) current() *seat {
	if c.seat != nil {
		return c.seat
	}
	c.rt.mu.Lock()
	defer c.rt.mu.Unlock()
	return c.rt.focused
}

// first returns the first of a Lua function's results, which is nil if there are none.
func first(values []lua.LValue) lua.LValue {
	if len(values) == 0 {
		return lua.LNil
	}
	return values[0]
}

func second(values []lua.LValue) lua.LValue {
	if len(values) < 2 {
		return lua.LNil
	}
	return values[1]
}

func errorValue(err error) lua.LValue {
	if err == nil {
		return lua.LNil
	}
	return lua.LString(forLua(err).Error())
}
