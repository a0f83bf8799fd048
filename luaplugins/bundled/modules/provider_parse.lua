-- Reads the fields of a provider's listing, whose types cannot be relied on.
local M = {}

function M.as_f64(value)
  if type(value) == "number" and value == value and math.abs(value) ~= math.huge then
    return value
  end
  return nil
end

local function unsigned(bits)
  return function(value)
    if M.as_f64(value) and value >= 0 and value < 2 ^ bits and value % 1 == 0 then
      return value
    end
    return nil
  end
end

M.as_u32, M.as_u64 = unsigned(32), unsigned(64)

function M.as_bool(value)
  if type(value) == "boolean" then
    return value
  end
  return nil
end

-- Prices for a token become prices for a million.
function M.pricing(input, output, cache_write, cache_read)
  if input == nil or output == nil then
    return nil
  end
  return { input = input * 1e6, output = output * 1e6, cache_write = (cache_write or 0) * 1e6, cache_read = (cache_read or 0) * 1e6 }
end

-- Maps body.data, keeps the first row of each id, and sorts by id.
function M.models(body, parse)
  local data = type(body) == "table" and type(body.data) == "table" and body.data or {}
  local rows, seen = {}, {}
  for i = 1, table.maxn(data) do -- A null leaves a hole.
    local row = type(data[i]) == "table" and parse(data[i])
    if row and row.id ~= nil and not seen[row.id] then
      seen[row.id] = true
      table.insert(rows, row)
    end
  end
  table.sort(rows, function(a, b)
    return a.id < b.id
  end)
  return rows
end

return M
