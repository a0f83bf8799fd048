-- Runs before each script, in both interpreters.

local function text(v)
  if type(v) == "number" then
    return v ~= v and "nan" or v == 0 and "0" or string.format("%.14g", v)
  elseif type(v) == "string" then
    return string.format("%q", v)
  elseif type(v) == "boolean" or v == nil then
    return tostring(v)
  end
  return type(v)
end

local function list(...)
  local parts = { ... }
  for i = 1, select("#", ...) do parts[i] = text(parts[i]) end
  return table.concat(parts, " ")
end

-- show prints values in a form that does not depend on how numbers or addresses are written.
function show(...) print(list(...)) end

-- try shows a call's results, or only that it failed.
function try(...)
  (function(ok, ...) print(ok and list(...) or "error") end)(pcall(...))
end

-- is checks values against what show would print.
function is(want, ...)
  if list(...) ~= want then error("got " .. list(...) .. ", want " .. want, 2) end
end

-- fails checks that a call fails with a message that holds some text.
function fails(want, ...)
  local ok, message = pcall(...)
  if ok or not message:find(want, 1, true) then error("got " .. tostring(message) .. ", want " .. want, 2) end
end
