-- Makes a feed the only one that can write a partition.
--
-- KEYS[1]  the ledger
-- ARGV[1]  the feed's token
-- Reply    {last step, position of the last change, last full sync, checkpoint}
redis.call('HSET', KEYS[1], '~owner', ARGV[1])
redis.call('HSETNX', KEYS[1], '~step', '0')
return redis.call('HMGET', KEYS[1], '~step', '~position', '~sync', '~checkpoint')
