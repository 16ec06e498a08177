redis.call('SET', KEYS[1], id)
return redis.call('GET', KEYS[1]) .. ' ' .. stamp .. ' ' .. (step + 1)
