-- Records what became of the oldest calls of some keys.
-- ARGV:  the flusher's token; "done", "dead" or "retry"; the error for dead, or
--        "attempts pause" for retry; then a key and an id for each call, in
--        order. An id follows "~" if a later call made that one needless.
-- Reply: 1, or 0 if the lease is lost
-- The check keeps a late flusher from releasing a direct write while its successor applies the same call.
if redis.call('GET', lease) ~= ARGV[1] then return 0 end
even_when_full()
local verb, detail = ARGV[2], ARGV[3]
if verb == 'retry' then
  local attempts, pause = string.match(detail, '(%d+) (%d+)')
  redis.call('HSET', retries, ARGV[4], string.format('%s %d', attempts, milliseconds() + pause))
  return 1
end

local has_letters, failing = redis.call('EXISTS', replayable) == 1, redis.call('EXISTS', retries) == 1
local keys, ids, ended = {}, {}, {}
for i = 4, #ARGV, 2 do keys[#keys + 1] = ARGV[i] end
local newest = redis.call('HMGET', latest, unpack(keys))
for i, key in ipairs(keys) do
  local id = ARGV[2 * i + 3]
  if id:byte() == 126 then -- "~"
    id = id:sub(2)
  else
    local fields = (verb == 'dead' or has_letters) and fields_of(calls, id)
    if fields and verb == 'dead' then
      fields[REPLAY + 1], fields[REPLAY + 2] = 'error', detail
      local letter = redis.call('XADD', dead, '*', unpack(fields))
      redis.call('HSETNX', replayable, key, fields[REPLAY] == '' and letter or fields[REPLAY])
    elseif fields and fields[REPLAY] == '' then
      redis.call('HDEL', replayable, key, TAKEN .. key)
    elseif fields then -- a replayed call supersedes only the letters that were written before it
      local first = redis.call('HGET', replayable, key)
      if first and precedes(first, fields[REPLAY]) then redis.call('HSET', replayable, key, fields[REPLAY]) end
    end
    if newest[i] == id then ended[#ended + 1] = key end
    if failing then redis.call('HDEL', retries, key) end
  end
  ids[i] = id
end
if ended[1] then redis.call('HDEL', latest, unpack(ended)) end
redis.call('XDEL', calls, unpack(ids))
return 1
