-- Reads the server's clock, and so shows that it answers.
--
-- KEYS[1]  any key on the node; it is not touched
-- Reply    {seconds, microseconds}
return redis.call('TIME')
