-- Shared by the scripts of this package.
--
-- KEYS[1] is a service's list: a sorted set of entries, scored by when their leases end.
-- Its first member, scored 0, is "epoch changes". The epoch is new whenever Redis has lost
-- the list, and lives in the same key so that it is lost with it.
local list = KEYS[1]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local version = redis.call('ZRANGEBYSCORE', list, 0, 0)[1]

local function changed()
  local epoch, changes = string.match(version or '', '^(%S+) (%d+)$')
  local previous = version
  version = string.format('%s %d', epoch or time[1] .. '.' .. time[2], (changes or 0) + 1)
  redis.call('ZADD', list, 0, version)
  if previous then
    redis.call('ZREM', list, previous)
  end
end

local function prune()
  if redis.call('ZREMRANGEBYSCORE', list, 1, string.format('%d', now)) > 0 then
    changed()
  end
end
