-- Lets direct writes go ahead once their keys' calls are applied, and then marks
-- those keys' dead letters superseded.
-- ARGV:  for each write: its key; the id that it waits for, "" to find that out, or "-" not to wait;
--        "1" if it has committed, so that no other write's failure may bring the letters back
-- Reply: for each write: the id still to wait for, or ""; the mark that was taken from replayable, or ""
local reply = {}
for i = 1, #ARGV, 3 do
  local key, id, mark = ARGV[i], ARGV[i + 1], false
  if id == '' then id = redis.call('HGET', latest, key) end
  if id == '-' or not fields_of(calls, id) then
    id = ''
    if ARGV[i + 2] == '1' then
      redis.call('HDEL', replayable, key, TAKEN .. key)
    else
      mark = redis.call('HGET', replayable, key)
    end
    if mark then
      redis.call('HDEL', replayable, key)
      redis.call('HSET', replayable, TAKEN .. key, mark)
    end
  end
  local n = #reply
  reply[n + 1], reply[n + 2] = id, mark or ''
end
return reply
