-- The limits on a tool's output: its own options, or else the agent's.
local M = { DEFAULT_MAX_LINE_BYTES = 500 }

function M.extend(spec)
  spec = spec or {}
  spec.max_output_lines = spec.max_output_lines or { type = "integer", min = 1, desc = "The most lines of output, if not agent.max_output_lines." }
  spec.max_output_bytes = spec.max_output_bytes or { type = "integer", min = 1, desc = "The most bytes of output, if not agent.max_output_bytes." }
  return spec
end

-- Code that calls a tool gets all of its output.
function M.resolve(opts, ctx)
  if ctx:output_mode() == "full" then
    return nil, nil
  end
  opts = opts or {}
  return opts.max_output_lines or ctx:config("max_output_lines"), opts.max_output_bytes or ctx:config("max_output_bytes")
end

function M.line_bytes(opts, ctx)
  if ctx:output_mode() == "full" then
    return nil
  end
  return opts and opts.max_line_bytes or M.DEFAULT_MAX_LINE_BYTES
end

local function inside_character(text, at)
  return text:find("^[\128-\191]", at) ~= nil
end

local function head(text, bytes)
  while bytes > 0 and inside_character(text, bytes + 1) do
    bytes = bytes - 1
  end
  return text:sub(1, bytes)
end

local function tail(text, bytes)
  local from = #text - bytes + 1
  while inside_character(text, from) do
    from = from + 1
  end
  return text:sub(from)
end

-- A collector keeps the first and the last lines of an output, in bounded memory.
local Collector = {}
Collector.__index = Collector

function M.collector(max_lines, max_bytes)
  local self = { max_lines = max_lines or math.huge, max_bytes = max_bytes or math.huge, head = {}, head_bytes = 0, tail = {}, tail_bytes = 0, dropped = 0 }
  return setmetatable(self, Collector)
end

function Collector:append(line)
  local half = math.floor(self.max_bytes / 2)
  if #line > self.max_bytes then
    local kept = head(line, math.floor(half / 2)) .. " … " .. tail(line, math.max(0, math.floor(half / 2) - 8))
    line, self.dropped, self.clipped = kept, self.dropped + #line - #kept, true
  end
  if #self.tail == 0 and not self.gap and #self.head < math.floor(self.max_lines / 2) and self.head_bytes + #line < half then
    table.insert(self.head, line)
    self.head_bytes = self.head_bytes + #line + 1
    return
  end
  table.insert(self.tail, line)
  self.tail_bytes = self.tail_bytes + #line + 1
  while #self.tail > 1 and (#self.head + #self.tail > self.max_lines or self.head_bytes + self.tail_bytes - 1 > self.max_bytes) do
    local size = #table.remove(self.tail, 1) + 1
    self.tail_bytes, self.dropped, self.gap = self.tail_bytes - size, self.dropped + size, true
  end
end

function Collector:truncated()
  return self.gap or self.clipped or false
end

-- Whether all so far fits, and a further line too if one is given.
function Collector:fits(line)
  local lines, bytes = #self.head + #self.tail + (line and 1 or 0), self.head_bytes + self.tail_bytes + (line and #line or -1)
  return not self:truncated() and lines <= self.max_lines and bytes <= self.max_bytes
end

-- The last lines that are kept, as text.
function Collector:newest(count)
  local lines = table.move(self.tail, 1, #self.tail, self.gap and 1 or #self.head + 1, self.gap and {} or table.clone(self.head))
  return table.concat(lines, "\n", math.max(1, #lines - (count or #lines) + 1))
end

function Collector:result()
  local lines = table.clone(self.head)
  if self:truncated() then
    table.insert(lines, "[truncated " .. self.dropped .. " bytes]")
  end
  return table.concat(table.move(self.tail, 1, #self.tail, #lines + 1, lines), "\n")
end

function M.cut_middle(text, max_lines, max_bytes)
  local collector, body = M.collector(max_lines, max_bytes), text:sub(-1) == "\n" and text or text .. "\n"
  for line in body:gmatch("([^\n]*)\n") do
    collector:append(line)
  end
  return collector:truncated() and collector:result() or text
end

return M
