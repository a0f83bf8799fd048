-- Refuses a forced push, and has the user asked about any other, even under --yolo.
maki.api.set_slot("tool.bash.input", function(prev, input, ctx)
  local command = tostring(input.command)
  if not command:find("git%s+push") then
    return prev(input, ctx)
  elseif command:find("%s%-%-force") or command:find("%s%-f%f[%W]") then
    return nil, "forced pushes are not allowed here"
  end
  return (prev(input, ctx)), { ask = "this publishes commits" }
end)

maki.api.register_prompt_hint({ slot = "conventions", content = "- Never force a push." })
