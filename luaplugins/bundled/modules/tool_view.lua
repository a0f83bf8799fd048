-- A tool's output in a buffer. An editor folds long output itself, so every line goes in as it comes.
local View = {}
View.__index = View

local function lines_of(text)
  return maki.split((text:gsub("\n$", "")), "\n", { plain = true })
end

function View.new(buf, opts)
  opts = opts or {}
  return setmetatable({
    buf = buf,
    max = opts.max_lines or 80,
    keep = opts.keep or "tail",
    max_expand_lines = opts.max_expand_lines or 2000,
    header = {},
    all_lines = {},
    expanded = false,
  }, View)
end

function View:append(line)
  if #self.all_lines < self.max_expand_lines then
    table.insert(self.all_lines, line)
  end
  self.buf:line(line)
end

function View:append_text(text)
  for _, line in ipairs(lines_of(text)) do
    self:append(line)
  end
end

function View:redraw()
  self.buf:set_lines(table.move(self.all_lines, 1, #self.all_lines, #self.header + 1, table.clone(self.header)))
end

function View:clear()
  self.all_lines = {}
  self:redraw()
end

function View:set_header(lines)
  self.header = lines or {}
  self:redraw()
end

function View:update_line(index, line)
  if self.all_lines[index] then
    self.all_lines[index] = line
    self:redraw()
  end
end

-- There are no colours, so this only shows the content, with its line numbers.
function View:set_highlight(content)
  local lines = lines_of(content)
  local format = View.line_nr_fmt(#lines) .. " "
  for i, line in ipairs(lines) do
    self:append({ { format:format(i), "line_nr" }, { line } })
  end
  return true
end

function View:visible_count()
  return self.expanded and #self.all_lines or math.min(#self.all_lines, self.max)
end

function View:toggle()
  self.expanded = not self.expanded
end

-- Nothing is ever held back.
function View:flush() end
View.finish = View.flush

function View.line_nr_fmt(max)
  return "%" .. #tostring(math.floor(math.max(1, max))) .. "d"
end

function View.restore_lines(lines, opts)
  local view = View.new(maki.ui.buf({ scratch = true }), opts)
  for _, line in ipairs(lines) do
    view:append(line)
  end
  return view.buf
end

function View.restore(text, opts)
  return View.restore_lines(lines_of(text), opts)
end

function View.restore_markdown(text, _, opts)
  return View.restore(text, opts)
end

return View
