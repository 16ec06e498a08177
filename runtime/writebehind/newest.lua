-- Describes the newest dead letters, without their keys and arguments.
-- Reply: for each: id, method, the start of its error
local reply = {}
for _, entry in ipairs(redis.call('XREVRANGE', dead, '+', '-', 'COUNT', '5')) do
  local fields = entry[2]
  for _, text in ipairs({entry[1], fields[METHOD], string.sub(fields[#fields], 1, 300)}) do
    reply[#reply + 1] = text
  end
end
return reply
