-- Queues calls, each with the value that reads of its key now see.
-- KEYS:  calls, latest, dead; see shared.lua
-- ARGV:  for each call: the queue's bound, key, method, args, value
-- Reply: for each call its id, or "" if the queue is full
local size, ids, index = redis.call('XLEN', KEYS[1]) + redis.call('XLEN', KEYS[3]), {}, {}
for i = 1, #ARGV, 5 do
  local id = ''
  if size < tonumber(ARGV[i]) then
    id = redis.call('XADD', KEYS[1], '*', 'v', '1', 'key', ARGV[i + 1], 'method', ARGV[i + 2],
      'args', ARGV[i + 3], 'value', ARGV[i + 4], 'replay', '')
    size, index[#index + 1], index[#index + 2] = size + 1, ARGV[i + 1], id
  end
  ids[#ids + 1] = id
end
if index[1] then redis.call('HSET', KEYS[2], unpack(index)) end
return ids
