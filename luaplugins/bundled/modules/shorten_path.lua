-- A path from the working directory, or else from the home folder.
local function below(find_dir, path)
  local ok, dir = pcall(find_dir) -- The plugin may lack fs_read.
  if ok and dir and (path .. "/"):sub(1, #dir + 1) == dir .. "/" then
    return path:sub(#dir + 2)
  end
end

return function(path)
  local near, home = below(maki.uv.cwd, path), below(maki.uv.os_homedir, path)
  if near then
    return near == "" and "." or near
  elseif home then
    return home == "" and "~" or "~/" .. home
  end
  return path
end
