-- Publishes on the node that has a key.
--
-- KEYS[1]  a key beside the channel, which is never touched
-- ARGV     the channel, the message
-- Reply    the number of connections that got it
return redis.call('PUBLISH', ARGV[1], ARGV[2])
