-- A folder as the list tool shows it: folders first, each with a slash.
local ToolView = require("maki.tool_view")

local M = {}

function M.list(path)
  local entries, err = maki.fs.dir(path)
  if not entries then
    return nil, err
  end
  local folders, files = {}, {}
  for _, entry in ipairs(entries) do
    if entry[2] == "directory" then
      table.insert(folders, entry[1] .. "/")
    else
      table.insert(files, entry[1])
    end
  end
  local names = table.move(files, 1, #files, #folders + 1, folders)
  return { text = table.concat(names, "\n"), names = names, count = #names }
end

function M.view(text)
  return ToolView.restore(text, { keep = "head" })
end

return M
