-- Keeps the head of a text, within limits that may be nil.
return function(text, max_lines, max_bytes)
  local keep = math.floor(math.min(#text, max_bytes or math.huge))
  if max_lines then
    local at, lines = 0, 0
    while at and at < keep and lines < max_lines do
      at, lines = text:find("\n", at + 1, true), lines + 1
    end
    if at and at < #text and lines >= max_lines then
      keep = math.max(0, math.min(keep, at - 1))
    end
  end
  if keep >= #text then
    return text
  end
  while keep > 0 and text:find("^[\128-\191]", keep + 1) do -- Not inside a character.
    keep = keep - 1
  end
  return text:sub(1, keep) .. "\n\n[truncated " .. (#text - keep) .. " bytes]"
end
