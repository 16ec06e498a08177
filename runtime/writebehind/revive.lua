-- Takes a dead letter off the list, and queues it again unless a later write superseded it.
-- ARGV:  the letter's id; "replay", "requeue" to do so in spite of doubt, "always"
--        for a call that nothing supersedes, or "discard"
-- Reply: "queued", "dropped", "doubtful" if it stays on the list, or "" if the letter is gone
local id, verb = ARGV[1], ARGV[2]
local fields = fields_of(dead, id)
if not fields then return {''} end
local key, origin = fields[KEY], fields[REPLAY] == '' and id or fields[REPLAY]

local function superseded()
  local first, queued = redis.call('HGET', replayable, key), fields_of(calls, redis.call('HGET', latest, key))
  if not first or precedes(origin, first) then return true end
  return queued and (queued[REPLAY] == '' or precedes(origin, queued[REPLAY]))
end

local again = verb == 'always' or verb ~= 'discard' and not superseded()
if again and verb == 'replay' then
  local doubted = redis.call('HGET', replayable, WILDCARD)
  if doubted and not precedes(doubted, id) then return {'doubtful'} end
end
if again then
  fields[REPLAY] = origin
  redis.call('HSET', latest, key, redis.call('XADD', calls, '*', unpack(fields, 1, REPLAY)))
end
redis.call('XDEL', dead, id)
if redis.call('XLEN', dead) == 0 then redis.call('UNLINK', replayable) end
return {again and 'queued' or 'dropped'}
