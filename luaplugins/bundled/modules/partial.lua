-- The result of a call that was cut short, with what it had printed.
local M = {}

function M.cut(view, out, reason, timeout)
  local mark = reason == "timeout" and ("timed out after " .. tostring(timeout) .. "s") or reason == "stopped" and "stopped" or "cancelled"
  mark = "[" .. mark .. (out and out ~= "" and "; the output above is partial]" or "; no output]")
  if view then
    view:append(mark)
    view:finish()
  end
  return { llm_output = out and out ~= "" and out .. "\n" .. mark or mark, is_error = true, body = view and view.buf }
end

return M
