if cents <= 0 or tonumber(redis.call('HGET', KEYS[1], 'balance') or 0) < cents then
  return false
end
redis.call('HINCRBY', KEYS[1], 'balance', -cents)
redis.call('HINCRBY', KEYS[2], 'balance', cents)
return true
