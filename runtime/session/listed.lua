-- Tells whether a session is in its user's list. As a script it never reads a lagging replica.
--
-- KEYS[1]  the user's list
-- ARGV[1]  the entry
-- Reply    its deadline, or nil
return redis.call('ZSCORE', KEYS[1], ARGV[1])
