-- What the scripts of a queue start with. Each takes the first few of these KEYS:
--   calls       stream: the queued calls, with the fields v, key, method, args, value, replay;
--               replay is "", or the id that the call first had as a dead letter: its origin
--   latest      hash: for each key with queued calls, the id of its last
--   dead        stream: the dead letters, with a call's fields and then error
--   replayable  hash: for a key, the origin of its first dead letter that no write has superseded;
--               for WILDCARD, the id of the last letter that preceded a write to unnamed keys;
--               for TAKEN and a key, its mark while a direct write may yet fail
--   retries     hash: for a key whose oldest call failed, "attempts due", due in milliseconds
--   lease       the token of the instance that is flushing
local calls, latest, dead, replayable, retries, lease = unpack(KEYS)
local VERSION, KEY, METHOD, ARGS, VALUE, REPLAY = 2, 4, 6, 8, 10, 12
local WILDCARD, TAKEN = '~wildcard', '~taken:'

local function precedes(a, b)
  local a_ms, a_n = string.match(a, '(%d+)-(%d+)')
  local b_ms, b_n = string.match(b, '(%d+)-(%d+)')
  return tonumber(a_ms) < tonumber(b_ms) or a_ms == b_ms and tonumber(a_n) < tonumber(b_n)
end

local function fields_of(stream, id)
  local entry = id and redis.call('XRANGE', stream, id, id)[1]
  return entry and entry[2]
end

local function last_id(stream)
  local entry = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', '1')[1]
  return entry and entry[1] or ''
end

-- A Redis that is out of memory lets a script go on once it has written. Flushing
-- is what frees the memory, so its scripts start with this write, which changes nothing.
local function even_when_full() redis.call('PERSIST', calls) end

local function milliseconds()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end
