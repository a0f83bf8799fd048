package vm_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	lua "github.com/yuin/gopher-lua"

	"maki/fixtures/rig"
	"maki/luaplugins/vm"
)

func Example() {
	v := vm.New()
	defer v.Close()
	proto, _ := vm.Compile("swap.lua", []byte(`local a, b = ...; a, b = b, a; return a .. b`))
	_ = v.Do(context.Background(), func(l *lua.LState) error {
		results, err := vm.Call(l, vm.Load(l, proto, vm.NewEnv(l)), lua.LNumber(1e15), lua.LString("n="))
		fmt.Println(results, err)
		return err
	})
	// Output: [n=1000000000000000] <nil>
}

func TestErrors(t *testing.T) {
	o := newOwner(t, newVM(t))
	o.define("crash", func(*lua.LState) int { panic("oops") })
	o.define("integer", func(l *lua.LState) int { return l.CheckInt(1) })
	o.define("relay", func(l *lua.LState) int {
		_, err := vm.Call(l, l.Get(1))
		vm.Throw(l, err)
		return 0
	})
	for source, want := range map[string]string{
		`error("100% wrong")`:        "error: test:1: 100% wrong",
		`error()`:                    "error: test:1: (error object is a nil value)",
		`error({message = "field"})`: "error: test:1: field",
		`error(setmetatable({}, {__tostring = function() return "shown" end}))`: "error: test:1: shown",
		`error(setmetatable({}, {__tostring = error}))`:                         "error: test:1: (error object is a table value)",
		"\ncrash()":                 "error: test:2: internal error: oops",
		`integer("x")`:              "error: test:1: bad argument #1 to integer (number expected, got string)",
		`return pcall(integer, "")`: "false bad argument #1 (number expected, got string)",
		`local e = {}; return select(2, pcall(relay, function() error(e) end)) == e`: "true",
	} {
		rig.Equal(t, o.eval(source), want)
	}

	_, err := o.run(t.Context(), "test", "error(true)")
	if thrown, ok := errors.AsType[*vm.Error](err); !ok || thrown.Value != lua.LTrue {
		t.Errorf("got %#v", err)
	}
	err = o.Do(t.Context(), func(l *lua.LState) error {
		l.RaiseError("from %s", "Go")
		return nil
	})
	rig.Equal(t, err.Error(), "from Go")
	rig.Equal(t, o.Do(t.Context(), func(*lua.LState) error { return context.Canceled }), context.Canceled)
}

func TestTasksBlockAnywhere(t *testing.T) {
	const tasks = 50
	o := newOwner(t, newVM(t))
	var arrived, finished sync.WaitGroup
	arrived.Add(tasks)
	o.define("meet", func(l *lua.LState) int {
		vm.Block(l, func() { arrived.Done(); arrived.Wait() })
		return 0
	})
	o.define("pause", func(l *lua.LState) int {
		vm.Block(l, runtime.Gosched)
		return 0
	})
	o.eval(`
		local count = 0
		local function step() pause(); count = count + 1 end
		function total() return count end
		function work()
			local own = 0
			pcall(function() meet(); own = own + 1; step(); error("x") end);
			("ab"):gsub(".", step)
			table.sort({2, 1}, function(a, b) step(); return a < b end)
			local _ = setmetatable({}, {__index = step}).x
			local co = coroutine.create(function() step(); coroutine.yield(coroutine.running()) end)
			return own, select(2, coroutine.resume(co)) == co
		end`)
	for range tasks {
		finished.Go(func() { rig.Equal(t, o.eval("return work()"), "1 true") })
	}
	finished.Wait()
	rig.Equal(t, o.eval("return total()"), fmt.Sprint(6*tasks))
}

func TestCoroutineTakesTheContextOfItsResumer(t *testing.T) {
	type key struct{}
	o := newOwner(t, newVM(t))
	o.define("session", func(l *lua.LState) int {
		var name string
		vm.Block(l, func() { name = vm.Context(l).Value(key{}).(string) })
		l.Push(lua.LString(name))
		return 1
	})
	o.eval(`ask = coroutine.wrap(function() pcall(function() while true do coroutine.yield(session()) end end) end)`)
	for _, name := range []string{"first", "second"} {
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, name))
		got, err := o.run(ctx, "test", "return ask()")
		cancel()
		rig.Must(t, err)
		rig.Equal(t, got, name)
	}
}

func TestAbandonedCoroutinesEnd(t *testing.T) {
	o := newOwner(t, newVM(t))
	before := runtime.NumGoroutine()
	rig.Equal(t, o.eval(`for _ = 1, 100 do coroutine.wrap(function() pcall(coroutine.yield); resumed = true end)() end`), "")
	rig.Eventually(t, "their goroutines end", func() bool {
		runtime.GC()
		return runtime.NumGoroutine() < before+10 // An idle stack may still hold the last.
	})
	rig.Equal(t, o.eval("return resumed"), "nil")
}

func TestWaitingForTheLockCanBeCancelled(t *testing.T) {
	v := newVM(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := v.Do(t.Context(), func(*lua.LState) error { return v.Do(ctx, nil) })
	rig.Equal(t, err, context.Canceled)
}

func TestClose(t *testing.T) {
	o := newOwner(t, newVM(t))
	o.define("close", func(l *lua.LState) int {
		vm.Block(l, o.Close)
		return 0
	})
	rig.Equal(t, o.eval("pcall(close) return 1"), "error: test:1: the Lua VM is closed")
	rig.Equal(t, o.Do(t.Context(), nil), vm.ErrClosed)
}

func TestOwnersAreApart(t *testing.T) {
	v := newVM(t)
	vandal, victim := newOwner(t, v), newOwner(t, v)
	victim.eval(`secret = 1; math.randomseed(1); first = math.random(); math.randomseed(1)`)
	rig.Equal(t, vandal.eval(`
		string.upper, table.concat, _G.pairs, math.pi = nil
		loadstring("mine = 2")()
		math.random()
		return secret, loadstring("return secret")(), mine, getmetatable(""), (pcall(setmetatable, "", {}))`),
		"nil nil 2 The metatable is locked false")
	rig.Equal(t, victim.eval(`return ("a"):upper(), string.upper("b"), table.concat({3}), mine, pairs ~= nil, first == math.random()`), "A B 3 nil true true")

	const keys = `local keys = {} for k in pairs(%s) do keys[#keys + 1] = k end table.sort(keys) return unpack(keys)`
	for table, want := range map[string]string{
		"os":    "clock date difftime time",
		"debug": "traceback",
		"_G": "_G _VERSION assert bit32 buffer collectgarbage coroutine debug error gcinfo getmetatable ipairs loadstring math newproxy next " +
			"os pairs pcall print rawequal rawget rawlen rawset select setmetatable string table tonumber tostring type typeof unpack utf8 xpcall",
	} {
		rig.Equal(t, newOwner(t, v).eval(fmt.Sprintf(keys, table)), want)
	}
}

func TestBuffersShareTheirBytes(t *testing.T) {
	o, data := newOwner(t, newVM(t)), []byte("abc")
	o.define("swap", func(l *lua.LState) int {
		given, ok := vm.BufferBytes(l.Get(1))
		rig.Equal(t, fmt.Sprintf("%q %v", given, ok), `"\x00" true`)
		l.Push(vm.NewBuffer(l, data))
		return 1
	})
	rig.Like(t, o.eval(`local b = swap(buffer.create(1)); buffer.writestring(b, 1, "X"); return b`), "buffer: 0x...")
	rig.Equal(t, string(data), "aXc")
}
