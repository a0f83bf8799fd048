-- Fireworks AI, whose models are listed by its account API, a page at a time.
local parse = require("maki.provider_parse")

if not maki.provider.is_selected("fireworks-ai") then
  return
end

local MAX_PAGES = 100

local function model(row)
  local chats = type(row.conversationConfig) == "table" and maki.json.encode(row.conversationConfig):sub(1, 1) == "{"
  if type(row.name) ~= "string" or not row.name:find("^accounts/fireworks/models/[^/%s]+$") or row.supportsServerless ~= true or not chats then
    return nil
  end
  local window = parse.as_u32(row.contextLength)
  return { id = row.name, context_window = window ~= 0 and window or nil, supports_vision = row.supportsImageInput == true }
end

local function escape(text)
  return (text:gsub("[^%w._~-]", function(byte)
    return string.format("%%%02X", byte:byte())
  end))
end

local function list_models(ctx)
  -- A gateway keeps its own path before /inference/v1.
  local root = ctx.base_url:gsub("/+$", ""):gsub("/inference/v1$", "/v1")
  local first_page = root .. "/accounts/fireworks/models?filter=supports_serverless%3Dtrue&pageSize=200"
  local url, rows, seen = first_page, {}, {}
  for _ = 1, MAX_PAGES do
    local page, err = ctx.get_json(url)
    if err then
      return nil, err
    elseif type(page) ~= "table" or page.models ~= nil and type(page.models) ~= "table" then
      return nil, "a page of the listing is malformed"
    end
    for _, row in pairs(page.models or {}) do
      table.insert(rows, row)
    end
    local token = page.nextPageToken
    if token == nil or token == "" then
      return parse.models({ data = rows }, model)
    elseif type(token) ~= "string" or seen[token] then
      return nil, "the listing's page token is repeated, or is not a string"
    end
    seen[token], url = true, first_page .. "&pageToken=" .. escape(token)
  end
  return nil, "the listing has more than " .. MAX_PAGES .. " pages"
end

maki.provider.register({
  slug = "fireworks-ai",
  display_name = "Fireworks AI",
  base = "fireworks-ai", -- Plain Chat Completions, with an effort only if the user picks one.
  base_url = "https://api.fireworks.ai/inference/v1",
  api_key_env = "FIREWORKS_API_KEY",
  default_model = "accounts/fireworks/models/glm-5p3-flash",
  max_output_tokens = false,
  list_models = list_models,
})
