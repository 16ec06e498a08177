-- Lists some of the keys that have queued calls. It is a script so that no replica answers.
-- ARGV:  HSCAN's cursor
-- Reply: the next cursor, then keys
local scan = redis.call('HSCAN', latest, ARGV[1], 'COUNT', '1000')
local reply = {scan[1]}
for i = 1, #scan[2], 2 do reply[#reply + 1] = scan[2][i] end
return reply
