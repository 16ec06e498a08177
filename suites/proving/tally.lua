return redis.call('HINCRBY', KEYS[1], id, 1)
