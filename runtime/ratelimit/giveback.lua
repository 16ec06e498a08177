-- Returns permits that were taken and not used.
--
-- KEYS      the key of each return; one may come more than once
-- ARGV[6…]  permits, receipt: for each key
-- Reply     0
local states, written = call('MGET', unpack(KEYS)), {}
for i, key in ipairs(KEYS) do
  local state = written[key] or states[i]
  open(key, state, 1, burst)
  written[key] = remove(key, ARGV[4 + 2 * i] + 0, ARGV[5 + 2 * i] + 0) or state
end
return 0
