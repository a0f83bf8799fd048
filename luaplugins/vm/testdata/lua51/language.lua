local function id(...) return ... end

do -- Multiple assignment.
  local a, b, c = 1, 2, 3
  a, b = b, a; show(a, b)
  a, b = nil, a; show(a, b)
  a, b, c = c, id(b, 7, 8); show(a, b, c)
  local t, i = {}, 1
  i, t[i] = i + 1, "x"; show(i, t[1], t[2])
  t[i], i = "y", 9; show(i, t[2])
  t.a, t.b, G = a, b, c; t.a, t.b = t.b, t.a; show(t.a, t.b, G)
end

do -- A result that is assigned to a parameter or to an operand.
  local function f(a, b) b = id(a, b); a = tostring(a):rep(a); return a, b end
  show(f(2, 5))
  local function g(s) s = s:sub(2) .. s; s = { s, s }; return s[2] end
  show(g("abc"))
  local x, y = 1, false
  x = y or x and x + 1; show(x)
  x = id(nil) and x; show(x)
end

do -- Scopes.
  local f = id
  local f = function() return f end
  show(f() == id)
  local n = 3
  for n = n, n + 1 do show(n) end
  for n in id, n do show(n) break end
  local arg = "outer"
  show(select("#", id()), (id(1, 2)), (id()))
end

do -- Each turn of a loop has its own locals, however it ends.
  local fs = {}
  for i = 1, 3 do fs[#fs + 1] = function() i = i + 10; return i end end
  for _ = 1, 2 do
    while true do
      do local v = #fs; fs[#fs + 1] = function() return v end; break end
    end
    local clobber = "no"
  end
  local i = 0
  repeat local j = i; fs[#fs + 1] = function() return j end; i = i + 1 until j > 1
  for _, f in ipairs(fs) do show(f(), f()) end
end

do -- Upvalues outlive errors.
  local n = 0
  local function bump() n = n + 1 end
  pcall(error, "x"); bump(); show(n)
  pcall(function() return nil + 1 end); bump(); show(n)
  local escaped
  xpcall(function() local secret = "kept"; escaped = function() return secret end; error({}) end, id)
  id(1, 2, 3, 4, 5); bump(); show(escaped(), n)
end

do -- Errors and their levels.
  local function line(...) return (select(2, pcall(...)):gsub("^[^:]*:", "")) end
  local function blame() error("caller", 2) end
  show(line(function()
    blame()
  end))
  show(line(function() error("here") end), line(error, "bare"), line(function() error("none", 0) end))
  show(line(function() assert(false, "why") end), line(function() assert(nil) end))
  local guarded = setmetatable({}, { __newindex = function() error("store", 2) end })
  show(line(function()
    guarded.x = 1
  end))
  show(pcall(error)); show(pcall(error, { 1 })); show(assert(1, 2, 3))
  show(xpcall(function() error({ code = 4 }) end, function(e) return e.code end))
end

do -- Long constructors.
  local items = {}
  for i = 1, 26000 do items[i] = i end
  for _, n in ipairs({ 49, 50, 51, 100, 26000 }) do
    local body = table.concat(items, ",", 1, n)
    for _, tail in ipairs({ "", ",k=1", ",k=...", ",...", ",k=1,..." }) do
      local t = loadstring("return {" .. body .. tail .. "}")("a", "b")
      show(#t, t[1], t[n], t[n + 1], t.k)
    end
  end
  show(loadstring("local t = {" .. table.concat(items, ",", 1, 300) .. "}; t.late = 'x'; return t.late:upper(), 0.5 + 0.25")())
end

do -- Metamethods.
  local mt = { __index = function(_, k) return k end, __call = function(_, a, b) return b, a end, __unm = function() return "neg" end }
  for _, name in ipairs({ "add", "sub", "mul", "div", "mod", "pow", "concat" }) do
    mt["__" .. name] = function(a, b) return name .. ":" .. type(a) .. ":" .. type(b) end
  end
  mt.__eq, mt.__lt = function() return 1 end, function() return nil end
  mt.__tostring = function() return "shown" end
  local v, w = setmetatable({}, mt), setmetatable({}, mt)
  show(v + 1, "2" - v, v * "x", "x" / v, v % v, 2 ^ v, -v, 1 .. v, "a" .. "b" .. v .. "c" .. 4)
  show(v == w, v ~= w, v < w, v <= w, v.key, tostring(v), v(1, 2))
  local behind = {}
  local front = setmetatable({ own = 1 }, { __newindex = behind })
  front.own, front.other = 2, 3
  show(front.own, rawget(front, "other"), behind.other)
  try(setmetatable, setmetatable({}, { __metatable = 1 }), {})
  try(function() front[nil] = 1 end); try(function() behind[0 / 0] = 1 end)
end

do -- Coercion.
  show("010" + 0, "0x10" * 1, " 1e2 " / "4", -"2", "7" % "-3", "2" ^ "3", 010, 1 .. 2, -4 % 2, 5.5 % -2, 2 ^ -1, -2 ^ 2)
  for _, s in ipairs({ "1_0", "0b1", "0o7", "", "1 2" }) do try(function() return s + 1 end) end
  for i = "1", "2" do show(i) end
  for i = 1, 0, -0.5 do show(i) end
  for _, s in ipairs({ "1e3", "0x1F", "-0x1", "1_0", "0b1", ".5", "5.", ".", "1e", "\t1\n", "", "1e999", "010", "--1" }) do show(tonumber(s)) end
  show(tonumber("ff", 16), tonumber("0xFF", 16), tonumber("z", 36), tonumber("8", 8), tonumber(11, 2), tonumber(nil), tonumber({}))
  show("a" < "B", "a\0b" < "a\0c", "\200" > "z", "\65\066\0671\q\
", [[
long]], [==[]]]==])
end

do -- Coroutines.
  local co
  co = coroutine.create(function(a, b)
    show(coroutine.status(co), coroutine.running() == co, coroutine.yield(a + b))
    show(coroutine.wrap(function() return coroutine.status(co), (coroutine.resume(co)) end)())
    error({})
  end)
  show(coroutine.status(co), coroutine.resume(co, 1, 2))
  show(coroutine.resume(co, nil, "x", nil))
  show(coroutine.status(co), coroutine.resume(co))
  for v in coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i) end end) do show(v) end
  show(coroutine.running()); try(coroutine.yield); try(coroutine.wrap(function() error("x") end))
end
