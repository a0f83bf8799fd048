package vm_test

import (
	"fmt"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"

	"maki/fixtures/rig"
	"maki/luaplugins/vm"
)

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		vm.New().Close()
	}
}

func BenchmarkNewEnv(b *testing.B) {
	v := newVM(b)
	for b.Loop() {
		newOwner(b, v)
	}
}

func BenchmarkCompile5000Lines(b *testing.B) {
	source := []byte("local M = {}\n" + strings.Repeat(`function M.run(input, ctx) -- Lists what matches.
	local found, err = maki.fs.glob(input.pattern, { path = input.path or ".", limit = 100 })
	if not found then
		return { is_error = true, text = "glob failed: " .. tostring(err) }
	end
	for i, path in ipairs(found) do
		found[i] = ("%d. %s"):format(i, path:gsub("^%./", ""))
	end
	return table.concat(found, "\n")
end
`, 500))
	for b.Loop() {
		_, err := vm.Compile("bench", source)
		rig.Must(b, err)
	}
}

// benchmark times a task that calls the function which a chunk returns.
func benchmark(b *testing.B, name, source string) {
	b.Run(name, func(b *testing.B) {
		o, ctx := newOwner(b, newVM(b)), b.Context()
		rig.Equal(b, o.eval("main = (function() "+source+" end)()"), "")
		for b.Loop() {
			if err := o.Do(ctx, func(l *lua.LState) error {
				_, err := vm.Call(l, o.env.RawGetString("main"))
				return err
			}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkTask(b *testing.B) {
	benchmark(b, "trivial", `return function() return 1 end`)
	for name, body := range map[string]string{
		"add":    `n = n + i`,
		"append": `t[#t + 1] = i`,
		"concat": `local _ = "n=" .. i`,
		"pcall":  `pcall(type, i)`,
		"error":  `pcall(error, "x")`,
		"resume": `resume()`,
	} {
		benchmark(b, "1000/"+name, `
			local resume = coroutine.wrap(function() while true do coroutine.yield() end end)
			return function() local n, t = 0, {} for i = 1, 1000 do `+body+` end end`)
	}
	benchmark(b, "100000/pop and refill", `return function()
		local t = table.create(1e5, 1)
		while #t > 0 do t[#t] = nil end
		for i = 1, 1e5 do t[#t + 1] = i end
	end`)
}

func BenchmarkGsub(b *testing.B) {
	for _, kb := range []int{100, 400, 1600} {
		benchmark(b, fmt.Sprint(kb, "KB"), fmt.Sprintf(`local s = ("some text "):rep(%d) return function() return s:gsub("(%%w+)", "<%%1>") end`, 100*kb))
	}
}
