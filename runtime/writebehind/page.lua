-- Reads the next calls to flush. It stops at 512, or at about 4 MiB.
-- ARGV:  the first id and the last, as XRANGE takes them
-- Reply: for each call: id, version, key, method, args; its key's failed
--        attempts; the milliseconds until the next is due
local from, page, bytes, now = ARGV[1], {}, 0, milliseconds()
local failing = redis.call('EXISTS', retries) == 1
while #page < 7 * 512 and bytes < 4194304 do
  local entries = redis.call('XRANGE', calls, from, ARGV[2], 'COUNT', '16')
  for _, entry in ipairs(entries) do
    local fields, attempts, wait, n = entry[2], '0', 0, #page
    local retry = failing and redis.call('HGET', retries, fields[KEY])
    if retry then
      local due
      attempts, due = string.match(retry, '(%d+) (%d+)')
      wait = math.max(due - now, 0)
    end
    page[n + 1], page[n + 2], page[n + 3], page[n + 4] = entry[1], fields[VERSION], fields[KEY], fields[METHOD] or ''
    page[n + 5], page[n + 6], page[n + 7] = wait == 0 and fields[ARGS] or '', attempts, wait
    bytes, from = bytes + #(fields[ARGS] or '') + #(fields[VALUE] or ''), '(' .. entry[1]
  end
  if #entries < 16 then break end
end
return page
