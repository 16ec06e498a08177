-- Stores new sessions and adds sessions to their users' lists. A list also drops
-- the sessions that are past their deadline.
--
-- KEYS   for each session: its key, then its user's list. When only one is needed it is given twice.
-- ARGV   for each session: its record ("" stores none), its lifetime in milliseconds, its entry
--        ("" lists none), its deadline, the deadline up to which entries are dropped
-- Reply  for each session: 0 if its key was taken, else 1
local added = {}
for i = 1, #KEYS / 2 do
  local key, list = KEYS[2 * i - 1], KEYS[2 * i]
  local record, life, entry, deadline, past = unpack(ARGV, 5 * i - 4, 5 * i)
  added[i] = (record == '' or redis.call('SET', key, record, 'PX', life, 'NX')) and 1 or 0
  if entry ~= '' then
    redis.call('ZADD', list, deadline, entry)
    local left, needed = redis.call('PTTL', list), deadline - past
    if left < needed then
      redis.call('PEXPIRE', list, string.format('%d', needed))
    end
    if left >= 0 then
      redis.call('ZREMRANGEBYSCORE', list, '-inf', past)
    end
  end
end
return added
