-- Lets direct writes go ahead once their keys' calls are applied, and then marks
-- those keys' dead letters superseded.
-- ARGV:  for each write: its key; the id that it waits for, "" to find that out, or "-" not to wait
-- Reply: for each write: the id still to wait for, or ""; the mark that was taken from replayable, or ""
local reply = {}
for i = 1, #ARGV, 2 do
  local key, id, mark = ARGV[i], ARGV[i + 1], false
  if id == '' then id = redis.call('HGET', latest, key) end
  if id == '-' or not fields_of(calls, id) then
    id, mark = '', redis.call('HGET', replayable, key)
    if mark then redis.call('HDEL', replayable, key) end
  end
  reply[i], reply[i + 1] = id, mark or ''
end
return reply
