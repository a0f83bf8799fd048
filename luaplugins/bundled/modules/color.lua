-- Mixes colours written as #rrggbb.
local M = {}

function M.lerp(from, to, share)
  local mixed = "#"
  for at = 2, 6, 2 do
    local a, b = tonumber(from:sub(at, at + 1), 16), tonumber(to:sub(at, at + 1), 16)
    if not a or not b then
      return nil
    end
    mixed = mixed .. string.format("%02x", math.round(a + (b - a) * math.clamp(share, 0, 1)))
  end
  return mixed
end

function M.dim(color, share)
  return M.lerp(color, "#000000", share)
end

return M
