-- Replaces, moves or deletes sessions, each only if nobody wrote it since it was read.
--
-- KEYS   for each session: its key, then its next key (the same one unless it is rotated)
-- ARGV   for each session: the first 13 bytes of its record, its next record ("" deletes it),
--        its lifetime in milliseconds
-- Reply  for each session: 1 if it was written, else 0
local written = {}
for i = 1, #KEYS / 2 do
  local from, to = KEYS[2 * i - 1], KEYS[2 * i]
  local stamp, record = ARGV[3 * i - 2], ARGV[3 * i - 1]
  written[i] = 0
  if redis.call('GETRANGE', from, '0', '12') == stamp then
    if record == '' then
      written[i] = redis.call('DEL', from)
    elseif from == to then
      redis.call('SET', to, record, 'PX', ARGV[3 * i])
      written[i] = 1
    elseif redis.call('SET', to, record, 'PX', ARGV[3 * i], 'NX') then
      written[i] = redis.call('DEL', from)
    end
  end
end
return written
