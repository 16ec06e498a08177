-- Takes, renews or releases the right to flush.
-- ARGV:  "take", "renew" or "release"; the token; the lease in milliseconds
-- Reply: "" if refused, or if there is nothing to flush; for take, the id of the last call
local verb, token = ARGV[1], ARGV[2]
if verb == 'take' then
  local last = last_id(calls)
  if last == '' then return {''} end
  even_when_full()
  return {redis.call('SET', lease, token, 'NX', 'PX', ARGV[3]) and last or ''}
end
if redis.call('GET', lease) ~= token then return {''} end
redis.call('PEXPIRE', lease, verb == 'renew' and ARGV[3] or '0')
return {'ok'}
