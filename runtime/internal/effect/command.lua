-- Runs one command.
-- KEYS[1]: its key or channel, which only picks the server. ARGV: the command. Replies nil.
local most = 4000 -- even, and within what unpack takes
if #ARGV <= most + 2 or ARGV[1] == 'xadd' then
  redis.call(unpack(ARGV))
  return nil
end
-- Only a list of members, or of fields and values, is this long.
for from = 3, #ARGV, most do
  redis.call(ARGV[1], ARGV[2], unpack(ARGV, from, math.min(from + most - 1, #ARGV)))
end
