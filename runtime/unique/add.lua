-- Adds values to counters.
-- KEYS: the counters. ARGV, for each: its lifetime in milliseconds or 0, a count, and that many values.
-- Replies with a list of an index into KEYS and an error, for each counter that failed.
local failures, at = {}, 1
for i = 1, #KEYS do
  local lifetime, last = ARGV[at], at + 1 + tonumber(ARGV[at + 1])
  local reply = redis.pcall('PFADD', KEYS[i], unpack(ARGV, at + 2, last))
  if type(reply) ~= 'number' then
    failures[#failures + 1] = i
    failures[#failures + 1] = reply and reply.err or 'WRONGTYPE the key holds no counter'
  elseif lifetime ~= '0' then
    redis.call('PEXPIRE', KEYS[i], lifetime)
  end
  at = last + 1
end
return failures
