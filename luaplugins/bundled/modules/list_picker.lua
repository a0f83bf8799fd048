-- A choice from a list: a form where the editor has them, and otherwise the list as a message.
local M = {}

function M.open(items, opts)
  local labels = {}
  for i, item in ipairs(items) do
    labels[i] = tostring(type(item) == "table" and item.label or item)
  end
  local index = maki.ui.choose(opts and type(opts.title) == "string" and opts.title:match("^%s*(.-)%s*$") or "Choose one", labels)
  return index and { type = "choice", index = index, item = items[index] } or { type = "close" }
end

return M
