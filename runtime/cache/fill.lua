-- Ends leases. A key whose lease no longer stands is left alone.
--
-- KEYS[1..f]    floors, which are made to last as long as the entries
-- KEYS[f+i]     an entry
-- ARGV[1]       f
-- ARGV[2]       the longest lifetime below
-- ARGV[3i]      the lease's id
-- ARGV[3i+1]    the new entry, or ""
-- ARGV[3i+2]    its lifetime in ms; without an entry, "1" puts back the one under the lease
-- Reply         one character for each entry: "1" if its lease stood

local floors = tonumber(ARGV[1])
local values = redis.call('MGET', unpack(KEYS, floors + 1))
local stood = {}
for i = 1, #KEYS - floors do
  local key, value, entry, ms = KEYS[floors + i], values[i], ARGV[3 * i + 1], ARGV[3 * i + 2]
  if not value or value:sub(1, 21) ~= ARGV[3 * i] then
    stood[i] = '0'
  else
    stood[i] = '1'
    if entry ~= '' then
      redis.call('SET', key, entry, 'PX', ms)
    elseif ms == '1' and #value > 34 then
      redis.call('SET', key, value:sub(35), 'KEEPTTL')
    else
      redis.call('DEL', key)
    end
  end
end
for i = 1, floors do redis.call('PEXPIRE', KEYS[i], ARGV[2], 'GT') end
return table.concat(stood)
