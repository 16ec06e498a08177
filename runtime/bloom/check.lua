-- Looks keys up.
-- ARGV:  hashes; the time at which the run id last matched
-- Reply: why the filter is off, or ""; then "1" or "0" for each key; and if one
--        is "0": the time; the oldest open intent or "inf"; when the run id matched
local hashes, matched = ARGV[1], ARGV[2]
local filter = redis.call('HMGET', state, 'bits', 'probes', 'run')
local bits, probes = tonumber(filter[1]), tonumber(filter[2])
if not bits then return {'it has not been built'} end

local found, all = {}, true
for i = 1, #hashes, 8 do
  local x, y = halves(hashes, i)
  local answer = '1'
  for _ = 1, probes do
    if redis.call('GETBIT', bitmap, x % bits) == 0 then
      answer, all = '0', false
      break
    end
    x = (x * 1664525 + y) % 4294967296
  end
  found[#found + 1] = answer
end
if all then return {'', table.concat(found)} end

local oldest = redis.call('ZRANGE', intents, '0', '0', 'WITHSCORES')[2]
if not oldest or redis.call('EXISTS', bitmap) == 0 then return {'Redis has lost a part of it'} end
local now = clock()
-- No server restarts within 2 ms, so a busy instance need not pay for INFO each time.
if math.abs(now - matched) > 2000 then
  if run_id() ~= filter[3] then return {'Redis has restarted or failed over, and may have lost adds'} end
  matched = whole(now)
end
return {'', table.concat(found), whole(now), oldest, matched}
