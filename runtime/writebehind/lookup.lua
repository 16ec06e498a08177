-- Reads queued values.
-- ARGV:  keys
-- Reply: for each key "" if nothing is queued, or else the format's version, ":" and the value
local found = redis.call('HMGET', latest, unpack(ARGV))
for i = 1, #ARGV do
  local fields = fields_of(calls, found[i])
  found[i] = fields and fields[VERSION] .. ':' .. (fields[VALUE] or '') or ''
end
return found
