-- A tool and a command that list a project's TODO comments.
local opts = maki.api.register_options({
  limit = { default = 50, min = 1, desc = "The most comments to list." },
})

local function todos(path)
  local files, err = maki.fs.grep("\\b(TODO|FIXME)\\b", { path = path, limit = opts.limit })
  if not files then
    return nil, err
  end
  local lines = {}
  for _, file in ipairs(files) do
    for _, group in ipairs(file.groups) do
      local line = group.lines[1]
      table.insert(lines, ("%s:%d: %s"):format(maki.fs.relpath(maki.uv.cwd(), file.path), line.line_nr, line.text))
    end
  end
  return #lines > 0 and table.concat(lines, "\n") or "No TODO comments."
end

maki.api.register_tool({
  name = "todos",
  description = "List the TODO and FIXME comments under a folder.",
  kind = "search",
  schema = { type = "object", properties = { path = { type = "string" } } },
  header = function(input)
    return "Find the TODOs in " .. (input.path or ".")
  end,
  handler = function(input)
    local found, err = todos(input.path)
    return { llm_output = found or err, is_error = not found }
  end,
})

maki.api.register_command({
  name = "todos",
  description = "List the TODO comments",
  nargs = "?",
  handler = function(command)
    local found, err = todos(command.fargs[1])
    maki.ui.flash(found or err)
  end,
})
