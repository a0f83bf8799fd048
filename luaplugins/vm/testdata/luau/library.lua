local function joined(t) return table.concat(t, "|") end

is([["nil" "buffer" "buffer" "thread" 2 3]], typeof(nil), typeof(buffer.create(0)), type(buffer.create(0)), typeof(coroutine.create(error)),
  rawlen(setmetatable({ 1, 2 }, { __len = error })), rawlen("abc"))
assert(gcinfo() > 0 and os.clock() >= 0 and os.time() > 1e9)

is([["a||b|" "a|b" "" 2]], joined(("a,,b,"):split()), joined(("a::b"):split("::")), joined((""):split(",")), #("é"):split(""))
is([["nil true ffffffffffffffff" "b" nil]], ("%s %* %x"):format(nil, true, -1), ("a b"):match("%g$"), ("abc"):find("", 5))
fails("invalid use of '%'", string.gsub, "a", "a", "%x")

is("1 2 0 0 255 254 2 104 105 120 0 97 0", string.pack(">I2<I2>hs1zc2", 258, 0, -2, "hi", "x", "a"):byte(1, -1))
is([[-5 1.5 0.25 "hi" "z" -3 41]], string.unpack("<i3 d f s z i16 x", string.pack("<i3 d f s z i16 x", -5, 1.5, 0.25, "hi", "z", -3)))
is("16 9 8", string.packsize("!bd"), string.packsize("bd"), string.packsize("!4bXi8i"))
fails("overflow", string.pack, "b", 128)
fails("too short", string.unpack, "s1", "\5ab")
fails("does not fit", string.unpack, "i9", ("\1"):rep(9))
fails("variable-length", string.packsize, "z")

is("2 nil 3", table.find({ "a", "b", "b" }, "b"), table.find({ 1, nil, 2 }, 2), table.find({ "b", "b", "b" }, "b", 3))
is("3 nil 2 nil", table.pack(nil, 2, nil).n, table.unpack(table.pack(nil, 2, nil), 1, 3))
is([["1|1|2|3" "2|3|3" "x|x" 0]], joined(table.move({ 1, 2, 3 }, 1, 3, 2)), joined(table.move({ 1, 2, 3 }, 2, 3, 1)), joined(table.create(2, "x")), #table.create(9))
is("10000 10000", select("#", unpack(table.create(10000, 1))), #table.concat(table.create(10000, 1)))
do
  local meta = {}
  local t = table.freeze(setmetatable({ 1, k = 2 }, meta))
  for _, change in ipairs({
    function() t.k = 3 end, function() t[2] = 3 end, function() local _; _, t[1] = 1, 2 end, function() function t.f() end end,
    function() rawset(t, 1, 2) end, function() setmetatable(t, nil) end, function() table.move({ 1 }, 1, 1, 1, t) end,
    function() setmetatable({}, { __newindex = t }).k = 1 end, function() table.insert(t, 1) end, table.remove, table.sort, table.clear,
  }) do
    fails("attempt to modify a readonly table", change, t)
  end
  local copy = table.clone(t)
  is("true false true 1 2", table.isfrozen(t), table.isfrozen(copy), getmetatable(copy) == meta, copy[1], copy.k)
  table.clear(copy)
  is("nil true", next(copy), getmetatable(copy) == meta)
end
do -- A list that goes on past the array part.
  local size = 2 ^ 20 + 5
  local t = table.create(size, 0)
  table.insert(t, size - 9, "in")
  t[#t + 1] = "last"
  is([[1048583 "in" "last" 1048581]], #t, table.remove(t, size - 9), table.remove(t), #t)
  t = { [6e7] = 1 }
  is("0 1", #t, t[6e7])
end

is("3 -3 0 5 -1 0 3 3 2", math.round(2.5), math.round(-2.5), math.round(0.49999999999999994), math.clamp(9, 1, 5), math.sign(-2), math.sign(0 / 0),
  math.log(8, 2), math.log(1000, 10), math.log(9, 3))
is("15 50 true true false", math.lerp(10, 20, 0.5), math.map(1, 0, 2, 0, 100), math.isnan(0 / 0), math.isinf(-1 / 0), math.isfinite(0 / 0))
math.randomseed(7)
local first = math.random()
math.randomseed(7)
assert(first == math.random() and math.random(3) <= 3)

local s = "aé€😀"
is("4 3 nil 2", utf8.len(s), utf8.len(s, 2), utf8.len("a\255"))
is("97 233 8364 128512", utf8.codepoint(s, 1, -1))
is("1 4 11 nil 7 1 nil 4", utf8.offset(s, 1), utf8.offset(s, 3), utf8.offset(s, 5), utf8.offset(s, 6), utf8.offset(s, -1), utf8.offset(s, -4), utf8.offset(s, -5), utf8.offset(s, 0, 6))
local parts = {}
for at, code in utf8.codes(s) do parts[#parts + 1] = at .. utf8.char(code) end
is([["1a|2é|4€|7😀" "xxxx" 4]], joined(parts), s:gsub(utf8.charpattern, "x"))
fails("invalid UTF-8 code", function() for _ in utf8.codes("a\128") do end end)
fails("continuation byte", utf8.offset, s, 1, 3)

is("4294967295 4 7 2 false 4294967295 1", bit32.band(), bit32.band(6, 12), bit32.bor(1, 6), bit32.bxor(3, 1), bit32.btest(1, 2), bit32.bnot(0), bit32.bor(2 ^ 32 + 1))
is("2147483648 0 2 1 4294967295 3 2147483648", bit32.lshift(1, 31), bit32.lshift(1, 32), bit32.lshift(4, -1), bit32.rshift(-1, 31), bit32.arshift(-8, 40),
  bit32.lrotate(0x80000001, 1), bit32.rrotate(1, 1))
is("11 4047 31 32 16777216", bit32.extract(0xabc, 4, 4), bit32.replace(0xfff, 12, 4, 4), bit32.countlz(1), bit32.countrz(0), bit32.byteswap(1))
fails("non-existent bits", bit32.extract, 1, 30, 3)

local b = buffer.create(8)
buffer.writei16(b, 0, -2); buffer.writef32(b, 4, 1.5); buffer.writeu8(b, 2, 257)
is("-2 65534 131070 1.5 8", buffer.readi8(b, 0), buffer.readu16(b, 0), buffer.readi32(b, 0), buffer.readf32(b, 4), buffer.len(b))
buffer.fill(b, 0, 46); buffer.writestring(b, 1, "abcd", 3); buffer.copy(b, 2, b, 1, 3); buffer.copy(b, 6, buffer.fromstring("yz"))
is([[".aabc.yz" "ab"]], buffer.tostring(b), buffer.readstring(b, 2, 2))
buffer.writebits(b, 6, 5, 21)
is("21", buffer.readbits(b, 6, 5))
fails("out of bounds", buffer.readf64, b, 1)
fails("out of bounds", buffer.readstring, b, -1, 1)

local _, trace = xpcall(function()
  error("deep", 0)
end, debug.traceback)
assert(trace:find("^deep\nlibrary.lua:%d+\nlibrary.lua:%d+\n$"), trace)
