-- Opens, renews and closes intents, and adds keys.
-- ARGV:  hashes; how long the logs keep them, in milliseconds; then pairs of
--        "open", "renew" or "close" and an intent's token
-- Reply: 1
local hashes, keep = ARGV[1], ARGV[2]
local now = clock()

local function add(key, bits, probes)
  -- SETBIT would make a lost bitmap look whole.
  if not bits or redis.call('EXISTS', key) == 0 then return end
  for i = 1, #hashes, 8 do
    local x, y = halves(hashes, i)
    for _ = 1, probes do
      redis.call('SETBIT', key, x % bits, '1')
      x = (x * 1664525 + y) % 4294967296
    end
  end
end

if hashes ~= '' then
  local s = redis.call('HMGET', state, 'bits', 'probes', 'nextbits', 'nextprobes', 'rotated')
  add(bitmap, tonumber(s[1]), tonumber(s[2]))
  add(arrivals, tonumber(s[3]), tonumber(s[4]))
  if now - (s[5] or 0) > keep * 1000 then
    if redis.call('EXISTS', recent) == 1 then redis.call('RENAME', recent, older) end
    redis.call('HSET', state, 'rotated', whole(now))
  end
  redis.call('APPEND', recent, hashes)
  redis.call('PEXPIRE', recent, keep)
end

for i = 3, #ARGV, 2 do
  local verb, token = ARGV[i], ARGV[i + 1]
  if verb == 'close' then
    redis.call('ZREM', intents, token)
  else
    if redis.call('ZADD', intents, '+inf', 'end') == 1 then
      redis.call('DEL', bitmap, arrivals) -- other intents may have been lost
    end
    -- A renewed intent stays too old for readers to wait for.
    redis.call('ZADD', intents, whole(verb == 'open' and now or now - 1000000), token)
  end
end
return 1
