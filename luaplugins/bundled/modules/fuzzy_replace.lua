-- The edit tool's matching, which forgives white space and nothing else.
local M = {
  NO_MATCH = "old_string not found in file",
  MULTIPLE_MATCHES = "old_string matches multiple locations; add surrounding lines to make it unique",
  EMPTY_OLD_STRING = "old_string must not be empty",
}

function M.replace(content, old, new, all)
  if old == "" then
    return nil, M.EMPTY_OLD_STRING
  end
  local updated, err = maki.text.replace(content, old, new, all)
  if updated then
    return updated
  elseif err:find("more than once", 1, true) then
    return nil, M.MULTIPLE_MATCHES
  elseif err:find("not found", 1, true) or old == new then
    return nil, M.NO_MATCH
  end
  return nil, err
end

return M
