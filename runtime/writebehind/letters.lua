-- Reads some dead letters, oldest first.
-- ARGV:  the first id and the last, as XRANGE takes them
-- Reply: the id of the list's last letter; then for each: id, version, key, method, args, error
local reply = {last_id(dead)}
for _, entry in ipairs(redis.call('XRANGE', dead, ARGV[1], ARGV[2], 'COUNT', '16')) do
  local fields = entry[2]
  for _, text in ipairs({entry[1], fields[VERSION], fields[KEY], fields[METHOD], fields[ARGS], fields[#fields]}) do
    reply[#reply + 1] = text
  end
end
return reply
