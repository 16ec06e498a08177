-- Removes destroyed sessions from a user's list and returns the next ones.
--
-- KEYS[1]  the user's list
-- ARGV     the entries to remove, if any
-- Reply    up to 1,000 entries that remain
if #ARGV > 0 then
  redis.call('ZREM', KEYS[1], unpack(ARGV))
end
return redis.call('ZRANGE', KEYS[1], 0, 999)
