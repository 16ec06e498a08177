-- Renews a rebuild's lease, and appends a piece of its bitmap if there is one.
-- ARGV:  the builder's token; the lease in milliseconds; the piece's offset; the piece
-- Reply: 1, or 0 if the rebuild is lost
if redis.call('HGET', state, 'builder') ~= ARGV[1] or redis.call('PEXPIRE', arrivals, ARGV[2]) == 0 then return 0 end
if ARGV[4] ~= '' then
  if redis.call('STRLEN', upload) < tonumber(ARGV[3]) then return 0 end
  redis.call('SETRANGE', upload, ARGV[3], ARGV[4])
end
redis.call('PEXPIRE', upload, ARGV[2])
return 1
