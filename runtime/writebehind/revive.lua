-- Takes a dead letter off the list, and queues it again unless a later write superseded it.
-- ARGV:  the letter's id; "replay", "always" for a call that nothing supersedes, or "discard"
-- Reply: "queued", "dropped", or "" if the letter is gone
local id, verb = ARGV[1], ARGV[2]
local fields = fields_of(dead, id)
if not fields then return {''} end
local key = fields[KEY]

local function superseded()
  local first, queued = redis.call('HGET', replayable, key), fields_of(calls, redis.call('HGET', latest, key))
  if not first or queued and queued[REPLAY] == '' then return true end
  local ms, n = string.match(id, '(%d+)-(%d+)')
  local first_ms, first_n = string.match(first, '(%d+)-(%d+)')
  return tonumber(ms) < tonumber(first_ms) or ms == first_ms and tonumber(n) < tonumber(first_n)
end

local again = verb == 'always' or verb == 'replay' and not superseded()
if again then
  fields[REPLAY] = '1'
  redis.call('HSET', latest, key, redis.call('XADD', calls, '*', unpack(fields, 1, REPLAY)))
end
redis.call('XDEL', dead, id)
if redis.call('XLEN', dead) == 0 then redis.call('UNLINK', replayable) end
return {again and 'queued' or 'dropped'}
