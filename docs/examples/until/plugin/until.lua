-- /until COMMAND keeps the model at work until the command succeeds.
local MAX_TURNS = 10
local loops = {} -- By session.

local function check(session)
  local loop = loops[session]
  local result = maki.fn.jobwait(maki.fn.jobstart(loop.command), 50000) or { exit_code = -1, stdout = "", stderr = "It timed out." }
  loop.turns = loop.turns + 1
  if result.exit_code == 0 or loop.turns > MAX_TURNS then
    loops[session] = nil
    return maki.ui.flash(result.exit_code == 0 and "The command succeeds." or "Gave up.")
  end
  local message = ("Make this command succeed: %s\nIt printed:\n%s\n%s"):format(loop.command, result.stdout, result.stderr)
  maki.session.notify(message, { session = session, wake = true, display = "The command fails; going on." })
end

maki.api.register_command({
  name = "until",
  description = "Work until a command succeeds",
  nargs = "+",
  handler = function(command)
    local session = maki.session.current()
    loops[session] = { command = command.args, turns = 0 }
    check(session)
  end,
})

maki.api.create_autocmd({ "TurnEnd", "TurnError", "SessionEnd" }, {
  callback = function(event)
    local session = event.data.session_id
    if event.data.reason ~= "finished" then
      loops[session] = nil
    elseif loops[session] then
      maki.async.run(function()
        check(session)
      end)
    end
  end,
})
