-- Reads the server's clock, and so shows that it answers. It also tries a write that changes nothing.
--
-- KEYS[1]  a key on the node that never exists
-- Reply    {seconds, microseconds, why writes are refused or ""}
local time = redis.call('TIME')
local write = redis.pcall('PEXPIRE', KEYS[1], 1)
return {time[1], time[2], type(write) == 'table' and write.err or ''}
