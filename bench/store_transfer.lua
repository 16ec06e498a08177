if tonumber(redis.call('HGET', KEYS[1], 'balance')) < cents then
  return 0
end
redis.call('HINCRBY', KEYS[1], 'balance', -cents)
redis.call('HINCRBY', KEYS[2], 'balance', cents)
return 1
