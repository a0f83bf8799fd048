-- A line of text that no key ever reaches, since there is no terminal.
local Input = { Result = { IGNORED = "ignored", MOVED = "moved", CHANGED = "changed" } }
Input.__index = Input

function Input.new()
  return setmetatable({ lines = { "" }, line = 1, col = 0 }, Input)
end

function Input:value()
  return self.lines[1]
end

function Input:is_empty()
  return self:value() == ""
end

function Input:insert_text(text)
  self.lines[1] = self:value() .. text
  self.col = #self.lines[1]
  return Input.Result.CHANGED
end

function Input:clear()
  self.lines[1], self.col = "", 0
end

function Input:line_count()
  return 1
end

function Input:handle_key()
  return Input.Result.IGNORED
end

function Input:render(prefix)
  return { lines = { { { prefix or "", "dim" }, { self:value(), "" } } }, cursor_row = 1 }
end

return Input
