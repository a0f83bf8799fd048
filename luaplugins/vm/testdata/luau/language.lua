local function id(...) return ... end

for want, n in pairs({
  ["3"] = 3, ["-0.5"] = -0.5, ["0.1"] = 0.1, ["0.30000000000000004"] = 0.1 + 0.2, ["1000000000000000"] = 1e15,
  ["9223372036854776000"] = 2 ^ 63, ["100000000000000000000"] = 1e20, ["1e+21"] = 1e21, ["0.000001"] = 1e-6, ["1e-07"] = 1e-7,
  ["1234567.5"] = 1234567.5, inf = math.huge, ["-inf"] = -1 / 0, nan = 0 / 0, ["-0"] = -0,
}) do
  for _, got in ipairs({ tostring(n), "" .. n, table.concat({ n }), ("%s"):format(n), ("x"):gsub("x", n), nil }) do
    assert(got == want, got)
  end
end

is([["A" "A€" "ab" 3]], "\x41", "\u{41}\u{20AC}", "a\z
      b", #"\u{D800}")

local goto, continue, type, export = 1, 2, { goto = 3, continue = id }, 5
continue = continue + goto
is("3 3 4 5", continue, type.goto, type.continue(4), export)

do -- No hidden "arg".
  local arg = 1
  is("1", (function(...) return arg end)())
end

local sum = 0
for k, v in { 10, 20, [5] = 1 } do sum = sum + k * v end
for _, v in setmetatable({}, { __iter = function() return ipairs({ 100 }) end }) do sum = sum + v end
is("155 7", sum, #setmetatable({}, { __len = function() return 7 end }))

is("true 1 2", xpcall(id, error, 1, 2))
is("false table", pcall(assert, false, {}))
fails("again", function() error(select(2, xpcall(error, function() error("again") end))) end)

local t, n = {}, nil
fails("language.lua:35: attempt to index nil with 'x'", function() return n.x end)
fails("attempt to index nil with 'x'", function() n.x = 1 end)
fails("attempt to call a nil value ('missing')", function() t:missing(1) end)
fails("attempt to call a table value ('t')", function(...) t(...) end, 1, 2)
fails("attempt to call a nil value", nil)
fails("attempt to perform arithmetic (add) on nil and number", function() return n + 1 end)
fails("attempt to perform arithmetic (mul) on string and number", function() return "x" * 1 end)
fails("language.lua:42: attempt to concatenate string with nil", function() return "x" .. n end)
fails("attempt to get length of a nil value", function() return #n end)
fails("attempt to iterate over a nil value", function() for _ in n do end end)
fails("invalid 'for' limit (number expected, got nil)", function() for _ = 1, n do end end)
fails("invalid argument #1 to 'pairs' (table expected, got nil)", pairs, nil)
fails("missing argument #2 to 'rep' (number expected)", string.rep, "x")

do -- A coroutine yields through pcall, and can be closed.
  local co = coroutine.create(function()
    return pcall(function() error(coroutine.yield(coroutine.isyieldable()), 0) end)
  end)
  is("true true", coroutine.resume(co))
  is([[true false "late"]], coroutine.resume(co, "late"))
  co = coroutine.create(function() pcall(coroutine.yield); sum = "resumed" end)
  coroutine.resume(co)
  is([[true "dead" 155 false]], coroutine.close(co), coroutine.status(co), sum, coroutine.isyieldable())
  co = coroutine.create(error)
  coroutine.resume(co, true)
  is("false true", coroutine.close(co))
end

local function depth(left) return left == 0 and 0 or 1 + depth(left - 1) end
is("15000", depth(15000))
