-- For a plugin's own tests: run cases, and throw at the end if any has failed.
local M = {}
local failures = {}

function M.case(name, test)
  local ok, err = pcall(test)
  if not ok then
    table.insert(failures, name .. ": " .. tostring(err))
  end
end

function M.eq(got, want, what)
  if got ~= want then
    error((what and what .. ": " or "") .. "expected " .. tostring(want) .. ", got " .. tostring(got), 2)
  end
end

function M.has(text, part, what)
  if not string.find(text, part, 1, true) then
    error((what and what .. ": " or "") .. "expected " .. part .. " in " .. text, 2)
  end
end

function M.mktmpdir(prefix)
  local dir = maki.fs.joinpath(maki.env.state_dir(), "tmp", (prefix or "test") .. "-" .. os.time() .. "-" .. math.random(1e9))
  assert(maki.fs.mkdir(dir, { parents = true }))
  return dir
end

function M.rmtree(dir)
  return maki.fs.rm(dir, { recursive = true, force = true })
end

function M.report()
  local found = failures
  failures = {}
  if #found > 0 then
    error(#found .. " failed:\n" .. table.concat(found, "\n"), 0)
  end
end

return M
