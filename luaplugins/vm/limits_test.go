package vm_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/fixtures/rig"
	"maki/luaplugins/vm"
)

var endless = []string{
	`while true do end`,
	`repeat pcall(function() while true do end end) until false`,
	`return xpcall(function() while true do end end, function() while true do end end)`,
	`return coroutine.resume(coroutine.create(function() while true do end end))`,
	`return pcall(string.find, ("a"):rep(100), ("a*"):rep(30) .. "b")`,
	`table.move({}, -2 ^ 50, -1, -2 ^ 51)`,
}

// stops checks that a chunk fails for a reason, at a place, and leaves its owner working.
func stops(ctx context.Context, t *testing.T, o *owner, source string, reason error) {
	t.Helper()
	_, err := o.run(ctx, "test", source)
	if !errors.Is(err, reason) {
		t.Fatalf("%s: %v", source, err)
	}
	rig.Like(t, err.Error(), "test:1: "+reason.Error()+"...")
	o.BusyLimit = time.Hour
	rig.Equal(t, o.eval("return pcall(tostring, 1)"), "true 1")
}

func TestBusy(t *testing.T) {
	o := newOwner(t, newVM(t))
	o.define("hurry", func(*lua.LState) int {
		o.BusyLimit = 20 * time.Millisecond
		return 0
	})
	for _, source := range endless {
		stops(t.Context(), t, o, "hurry() "+source, vm.ErrBusy)
	}
}

func TestBlockingIsNotBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOwner(t, newVM(t))
		sleep := func() { time.Sleep(3 * time.Second) }
		o.define("wait", func(l *lua.LState) int { vm.Block(l, sleep); return 0 })
		o.define("work", func(*lua.LState) int { sleep(); synctest.Wait(); return 0 })
		rig.Equal(t, o.eval("work() wait() wait() work() return 1"), "1")
		rig.Equal(t, o.eval("wait() work() work() return 1"), "error: test:1: ran too long without waiting (the limit is 5s)")
	})
}

func TestCancel(t *testing.T) {
	o := newOwner(t, newVM(t))
	for _, source := range endless {
		ctx, cancel := context.WithCancel(t.Context())
		o.define("cancel", func(*lua.LState) int {
			time.AfterFunc(time.Millisecond, cancel)
			return 0
		})
		stops(ctx, t, o, "cancel() "+source, context.Canceled)
		cancel()
	}
}

func TestEndlessRecursion(t *testing.T) {
	o := newOwner(t, newVM(t))
	o.BusyLimit = time.Hour
	for _, source := range []string{
		`local function f() return f() end f()`,
		`local function f(...) return f(1, ...) end f()`,
		`local function f() error(select(2, pcall(f)), 0) end f()`,
		`local function f() error(select(2, xpcall(error, f)), 0) end f()`,
		`local function f() coroutine.wrap(f)() end f()`,
		`local function f() string.gsub("a", ".", f) end f()`,
		`local function f() table.sort({1, 2}, f) end f()`,
		`local function f(n) if n > 0 then f(n - 1) else error(select(2, pcall(f, 9000)), 0) end end f(0)`,
		`return setmetatable({}, {__index = function(t, k) return t[k] end}).x`,
		`tostring(setmetatable({}, {__tostring = tostring}))`,
		`string.byte(("x"):rep(2 ^ 21), 1, -1)`,
	} {
		rig.Like(t, o.eval(source), "error: ...stack overflow")
	}
	rig.Equal(t, o.eval(`local function f() f() end return xpcall(f, string.upper)`), "false TEST:1: STACK OVERFLOW")
}

func TestFloods(t *testing.T) {
	for _, source := range []string{
		`string.rep("x", 1e12)`,
		`string.rep("xx", math.huge)`,
		`buffer.create(2 ^ 31)`,
		`table.create(1e9, 0)`,
		`string.pack("c2000000000", "")`,
		`local s = "x" while true do s = s .. s end`,
		`local s = ("x"):rep(1e6) s:gsub(".", s)`,
		`table.concat(table.create(1e3, ("x"):rep(1e6)))`,
		`local t = {} while true do pcall(function() t[#t + 1] = ("x"):rep(1e4) end) end`,
		`local t = {} while true do t[#t + 1] = ("x"):rep(1e5) pause() end`,
		`local t while true do t = {t, [1e5] = 1} end`,
	} {
		o := newOwner(t, newVM(t))
		o.MemoryLimit, o.BusyLimit = 32<<20, time.Hour
		o.define("pause", func(l *lua.LState) int { vm.Block(l, func() {}); return 0 })
		stops(t.Context(), t, o, source, vm.ErrMemory)
	}
}

func TestAHoardStopsOnlyThoseWhoAddToIt(t *testing.T) {
	o := newOwner(t, newVM(t))
	o.MemoryLimit = 32 << 20
	stops(t.Context(), t, o, `hoard = {} while true do hoard[#hoard + 1] = ("x"):rep(1e5) end`, vm.ErrMemory)
	rig.Equal(t, o.eval(`for _ = 1, 300 do local _ = ("x"):rep(1e5) end return "garbage is free"`), "garbage is free")
}
