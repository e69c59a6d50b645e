local MAX_REDIRECTS = 5

--- From the header, or else from the start of a page or of an XML document.
local function declared_charset(kind, body)
  local start = body:sub(1, 1024):lower()
  return kind:match("charset%s*=%s*[\"']?([%w_.:-]+)")
    or kind:find("html", 1, true) and start:match("<meta[^>]-charset%s*=%s*[\"']?([%w_.:-]+)")
    or start:match("^<%?xml[^>]-encoding%s*=%s*[\"']([%w_.:-]+)")
end

local function text_of(response)
  local kind, body = (response.headers["content-type"] or ""):lower(), response.body
  local text, cause = perch.text.decode(body, declared_charset(kind, body))
  if (text or body):sub(1, 8000):find("\0", 1, true) then
    return ("[%d bytes of %s, which is not text]"):format(#body, kind)
  elseif not text then
    error(("The answer (HTTP %d, %s) cannot be read as text: %s."):format(response.status, kind, cause), 0)
  end
  return kind:find("html", 1, true) and perch.text.from_html(text) or text
end

perch.tool({
  name = "fetch",
  title = "Fetch",
  description = "Gets a web address. A page comes back as text.",
  parameters = { type = "object", properties = { url = { type = "string" } }, required = { "url" } },
  parallel = true,
  read_only = true,
  summary = function(call)
    return call.url
  end,
  run = function(call)
    local url = call.url
    for _ = 0, MAX_REDIRECTS do
      local response = perch.http({ url = url, addresses = perch.permit.fetch(url) })
      if not response.redirect then
        local text = text_of(response)
        local failed = response.status >= 400
        local status = tostring(response.status)
        return { text = (failed and "HTTP " .. status .. "\n" or "") .. text, status = status, failed = failed }
      end
      url = response.redirect
    end
    error(("The address redirects more than %d times."):format(MAX_REDIRECTS), 0)
  end,
})
