redis.call('HINCRBY', KEYS[1], 'balance', bonus)
redis.call('HSET', KEYS[1], 'lat', result.Place.Lat)
