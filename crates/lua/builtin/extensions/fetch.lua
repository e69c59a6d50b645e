local MAX_REDIRECTS = 5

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
        local kind, text = (response.headers["content-type"] or ""):lower(), response.body
        if kind:find("html", 1, true) then
          text = perch.text.from_html(text)
        elseif text:sub(1, 8000):find("\0", 1, true) then
          text = ("[%d bytes of %s, which is not text]"):format(#text, kind)
        end
        local failed = response.status >= 400
        local status = tostring(response.status)
        return { text = (failed and "HTTP " .. status .. "\n" or "") .. text, status = status, failed = failed }
      end
      url = response.redirect
    end
    error(("The address redirects more than %d times."):format(MAX_REDIRECTS), 0)
  end,
})
