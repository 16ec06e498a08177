-- Records that a write to unnamed keys may have superseded any of the present dead letters.
-- Reply: nothing
local last = last_id(dead)
if last ~= '' then
  even_when_full()
  redis.call('HSET', replayable, WILDCARD, last)
end
return {}
