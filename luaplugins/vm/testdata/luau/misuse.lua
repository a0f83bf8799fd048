-- No arguments, however odd, may make a library function panic.
local function odd()
  return { false, -1, 0, 2, 0 / 0, -1 / 0, "", "i%1\255", { 2, 1 }, type, buffer.create(2), coroutine.create(type) }
end
local function check(name, ok, message)
  assert(ok or not tostring(message):find("internal error"), name)
end
for _, library in ipairs({ _G, bit32, buffer, coroutine, debug, math, os, string, table, utf8 }) do
  for name, f in pairs(library) do
    if type(f) == "function" and f ~= table.move then
      math.randomseed(#name)
      for _ = 1, 30 do
        local values, args = odd(), {}
        for i = 1, math.random(0, 4) do args[i] = values[math.random(#values)] end
        check(name, pcall(f, unpack(args)))
      end
    end
  end
end
