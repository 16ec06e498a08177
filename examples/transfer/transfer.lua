-- Moves cents from the account KEYS[1] to KEYS[2]. Replies whether it did.
local balance = tonumber(redis.call('HGET', KEYS[1], 'balance') or 0)
if cents <= 0 or balance < cents or redis.call('EXISTS', KEYS[2]) == 0 then
  return false
end
redis.call('HINCRBY', KEYS[1], 'balance', -cents)
redis.call('HINCRBY', KEYS[2], 'balance', cents)
return true
