-- Makes dead letters replayable again after a direct write failed, unless another has succeeded meanwhile.
-- ARGV:  pairs of a key and the mark that overtake.lua took
-- Reply: nothing
for i = 1, #ARGV, 2 do
  local key, mark = ARGV[i], ARGV[i + 1]
  if redis.call('HGET', replayable, TAKEN .. key) == mark then
    redis.call('HDEL', replayable, TAKEN .. key)
    redis.call('HSET', replayable, key, mark)
  end
end
return {}
