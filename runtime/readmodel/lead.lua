-- Takes, renews or gives up the lead of a model's feed.
--
-- KEYS[1]  the leader's key
-- ARGV[1]  the candidate's token
-- ARGV[2]  the lease in ms, or 0 to give it up
-- Reply    1 if nobody else leads, else 0
local leader = redis.call('GET', KEYS[1])
if leader and leader ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
end
return 1
