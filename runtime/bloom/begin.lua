-- Starts a rebuild. The arrivals bitmap takes the adds from now on, and its
-- lifetime is the builder's lease.
-- ARGV:  the builder's token; bits; probes; the lease in milliseconds
-- Reply: nothing if another rebuild is running; else the two logs
if redis.call('EXISTS', arrivals) == 1 and redis.call('HGET', state, 'builder') then return {} end
if redis.call('ZADD', intents, '+inf', 'end') == 1 then redis.call('DEL', bitmap) end
redis.call('DEL', arrivals, upload)
redis.call('SETBIT', arrivals, ARGV[2] - 1, '0')
redis.call('PEXPIRE', arrivals, ARGV[4])
redis.call('HSET', state, 'builder', ARGV[1], 'nextbits', ARGV[2], 'nextprobes', ARGV[3],
  'nextrun', run_id(), 'began', whole(clock()))
return {redis.call('GET', recent) or '', redis.call('GET', older) or ''}
