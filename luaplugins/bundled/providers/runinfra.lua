-- RunInfra: a gateway whose listing says which efforts each model takes.
local parse = require("maki.provider_parse")

if not maki.provider.is_selected("runinfra") then
  return
end

local function list(value)
  return type(value) == "table" and type(next(value)) ~= "string" and value or nil
end

-- The first of some values that is a valid limit.
local function limit(...)
  for i = 1, select("#", ...) do
    local n = parse.as_u32((select(i, ...)))
    if n and n > 0 then
      return n
    end
  end
end

local function price(value)
  local n = parse.as_f64(value)
  return n and n >= 0 and n or nil
end

local function pricing(row)
  local stated = type(row.pricing) == "table" and row.pricing or {}
  local input, output = price(stated.input), price(stated.output)
  if input and output and row.availability ~= "paused" then
    local cached = price(row.cached_input_price_usd_per_mtok) or price(row.cached_input_price)
    return { input = input, output = output, cache_read = cached or 0, cache_write = 0 }
  end
end

local function model(row)
  if type(row.id) ~= "string" or not row.id:find("%S") or not table.find(list(row.supported_endpoints) or {}, "chat_completions") then
    return nil
  end
  local found = {
    id = row.id,
    context_window = limit(row.context_window, row.context_length),
    max_output_tokens = limit(row.max_output_tokens, row.max_completion_tokens),
    pricing = pricing(row),
  }
  if list(row.input_modalities) then
    found.supports_vision = table.find(row.input_modalities, "image") ~= nil
  end
  if list(row.reasoning_efforts) then
    found.effort = { supported = {}, send_off = false }
    for _, effort in pairs(row.reasoning_efforts) do
      if type(effort) == "string" then
        found.supports_thinking = true
        found.effort.send_off = found.effort.send_off or effort == "none"
        table.insert(found.effort.supported, effort)
      end
    end
  end
  return found
end

local gateway_key = maki.uv.os_getenv("RUNINFRA_GATEWAY_KEY") or ""

maki.provider.register({
  slug = "runinfra",
  display_name = "RunInfra",
  codec = "openai",
  base_url = "https://api.runinfra.ai/v1",
  api_key_env = gateway_key:find("%S") and "RUNINFRA_GATEWAY_KEY" or "RUNINFRA_API_KEY",
  default_model = "deepseek-v4-1-flash",
  max_output_tokens = false, -- The listed limit is often the whole window.
  openai = {
    session_id = { header = "x-session-id" },
    thinking = { dialect = "standard" },
  },
  list_models = function(ctx)
    local body, err = ctx.get_json("/models")
    if err then
      return nil, err
    elseif type(body) ~= "table" or not list(body.data) then
      return nil, "the listing has no data"
    end
    return parse.models(body, model)
  end,
})
