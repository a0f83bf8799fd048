local places = { -9, -3, -1, 0, 1, 2, 3 }
for _, i in ipairs(places) do
  for _, j in ipairs(places) do show(("abc"):sub(i, j), ("abc"):byte(i, j)) end
  show(("abc"):find("", i)); show(("abc"):match("().", i)); try(select, i, "a", "b", "c")
end
show(("aé\200Z"):upper(), ("Aé\200z"):lower(), ("aé"):reverse(), ("ab"):rep(0), ("ab"):rep("2"), string.len(12), string.char(0, 200))
try(string.char, 256); try(string.rep); try(string.sub, "x")

local subjects = { "", "hello world", "a.b-c_d", "f(a(b))(c)", "  x = 'v' ", "^a^" }
local patterns = { "", "o", ".", "%w+", "%w*", "^%s*", "%s*$", "(%w+) (%w+)", "()", "(.-)()%s", "[%w-_]+", "%b()", "%f[%w]%w", "(['\"])(.-)%1", "^a", "^^" }
for _, s in ipairs(subjects) do
  for _, p in ipairs(patterns) do
    show(s:find(p)); show(s:find(p, 1, true)); show(s:match(p))
    for a, b in s:gmatch(p) do show(a, b) end
    for _, with in ipairs({ "<%0>", "%1%%", "%2", 7, { o = 0, hello = false, a = {} }, function(a, b) return b or a == "o" and "O" end }) do
      try(string.gsub, s, p, with); try(string.gsub, s, p, with, 1)
    end
  end
end
show(#("x"):rep(2 ^ 21):match("(.*)"), ("a)"):find(")")); try(string.find, "a", "a%"); try(string.gsub, "a", "a", true)

for _, flags in ipairs({ "", "-", "+", " ", "#", "0", "+0", "-0" }) do
  for _, size in ipairs({ "", "8", ".0", ".3", "12.5" }) do
    local function each(verbs, values)
      for verb in verbs:gmatch(".") do
        for _, v in ipairs(values) do show(string.format("%" .. flags .. size .. verb, v)) end
      end
    end
    each("di", { 0, 7, -42, 3.9, 2 ^ 53, "12" })
    each("uoxX", { 0, 255, 2 ^ 40 })
    each("eEfgG", { 0, 1, -1.5, 0.0001234, 0.00001, 100000, 1234567.891, 1e21, math.huge, -math.huge })
    each("s", { "", "héllo", 1.5 })
  end
end
show(string.format("%c%3c%%%q", 200, 65, 'a"\\\n\r\0\200'))
for _, bad in ipairs({ "%", "%y", "%d %d", "%100d", "%v" }) do try(string.format, bad, 1) end
try(string.format, "%d", "x")

do
  local t = { 5, 3, 4, 1 }
  t[#t] = nil
  table.sort(t); show(unpack(t)); show(table.remove(t)); show(table.remove(t, 1)); show(table.remove(t, 5)); show(table.remove({}))
  t[#t] = nil
  table.insert(t, "a"); table.insert(t, 1, "b"); table.insert(t, 3, "c"); table.insert(t, 2, false); show(#t, unpack(t, 0, 5))
  try(table.insert, t); try(table.insert, t, 1, 2, 3); try(table.concat, t); try(table.sort, { 1, "a" })
  show(table.concat({ 1, 2.5, "x" }, ", "), table.concat({}, "x"), table.concat({ 1, 2, 3 }, 0, 2, 3), table.maxn({ [7.5] = 1, 1 }), table.getn(t))
  show(table.foreachi(t, function(i, v) return v == "a" and i or nil end), table.foreach({ k = 1 }, function(k) return k end))
  local big = {}
  for i = 1, 5000 do big[i] = i * 7919 % 5003 end
  table.sort(big, function(a, b) return a > b end)
  show(big[1], big[5000], #table.concat(big), select("#", unpack(big)), #{ nil, 2 }, #{ 1, nil })

  local mixed, seen = { 1, 2, 3, a = 1, b = 2, [0] = 0, [-1] = 0, [1.5] = 0 }, 0
  for k in pairs(mixed) do
    seen = seen + 1
    if k == 3 then table.remove(mixed); table.remove(mixed) elseif type(k) == "string" then mixed[k] = nil end
  end
  show(seen, next({}), rawequal(t, t), rawget(t, 1), rawset(t, "k", 1) == t)
end

for name in ("abs ceil floor sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh deg rad modf frexp"):gmatch("%S+") do
  for _, x in ipairs({ 0, 0.5, -2.5, 8, math.huge }) do show(name, math[name](x)) end
end
for i = 0, 22 do show(math.floor(math.log10(10 ^ i))) end
show(math.fmod(-7, 3), math.pow(2, 10), math.ldexp(1, 4), math.atan2(1, 2), math.max(1, "3", 2), math.min(2, 1), math.huge == 1 / 0, math.pi)
try(math.max); try(math.floor, {}); try(math.random, 0); try(math.random, 4, 4)

for _, at in ipairs({ 0, 1104537600, 1709210096, 1798848000 }) do
  show(os.date("!%a %A %b %B|%c|%d %D %e %F %G %h %H %I %j %m %M %n %p %r %R %S %t %T %u %U %V %w %W %x %X %y %Y %z %% 1 Jan %", at))
  local d = os.date("!*t", at)
  show(d.year, d.month, d.day, d.hour, d.min, d.sec, d.wday, d.yday, d.isdst, os.time(d))
end
show(os.time({ year = 2024, month = 14, day = -1 }), os.difftime(5, 3)); try(os.time, { year = 2024 })
show(loadstring("return ...", "=x")(1, 2)); show((loadstring("return return")), type(newproxy()), getmetatable(newproxy(true)))
