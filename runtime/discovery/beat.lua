-- Adds an entry to its list or renews its lease, unless it has left.
--
-- KEYS   the list, the entry's tombstone
-- ARGV   the entry, its lease and the list's lifetime in milliseconds, the channel
-- Reply  1 if it is listed, else 0
if redis.call('EXISTS', KEYS[2]) == 1 then
  return 0
end
-- A full server refuses ZADD only until a script has written, and would let every lease end.
-- This write changes nothing.
redis.call('PEXPIRE', list, 1, 'GT')
if redis.call('ZADD', list, string.format('%d', now + ARGV[2]), ARGV[1]) == 1 then
  prune()
  changed()
  redis.call('PUBLISH', ARGV[4], '')
end
if redis.call('PTTL', list) < tonumber(ARGV[3]) then
  redis.call('PEXPIRE', list, ARGV[3])
end
return 1
