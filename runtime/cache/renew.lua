-- Prolongs a lease, if it stands.
--
-- KEYS[1]  an entry
-- ARGV[1]  the lease's id
-- ARGV[2]  its new life in ms
-- Reply    1 if it stood

if redis.pcall('GETRANGE', KEYS[1], 0, 20) ~= ARGV[1] then return 0 end
local time = redis.call('TIME')
redis.call('SETRANGE', KEYS[1], 21, string.format('%d', time[1] * 1000 + math.floor(time[2] / 1000) + ARGV[2]))
redis.call('PEXPIRE', KEYS[1], ARGV[2], 'GT')
return 1
