-- Runs a read on the master, where a client would send it to a replica.
--
-- KEYS[1]  the key to read
-- ARGV     the command's name, then its arguments after the key
-- Reply    the command's
return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))
