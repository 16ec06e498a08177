-- Describes the queue.
-- Reply: the ids of its first and last call, or ""; the numbers of calls and of dead letters
local first = redis.call('XRANGE', calls, '-', '+', 'COUNT', '1')[1]
return {first and first[1] or '', last_id(calls), redis.call('XLEN', calls), redis.call('XLEN', dead)}
