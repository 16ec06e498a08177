-- Removes an entry for good: its tombstone stops a heartbeat that is still on its way.
--
-- KEYS   the list, the entry's tombstone
-- ARGV   the entry, its token, the tombstone's lifetime in milliseconds, the channel
-- Reply  1
redis.call('SET', KEYS[2], '', 'PX', ARGV[3])
if redis.call('ZREM', list, ARGV[1]) == 1 then
  changed()
end
redis.call('PUBLISH', ARGV[4], ARGV[2])
return 1
