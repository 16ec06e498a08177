-- Takes the news of a probe. It follows state.lua.
--
-- ARGV[5]  the probe's token
-- ARGV[6]  the epoch in which it got its slot
-- ARGV[7]  "running", "left" (it says nothing), "passed" or "failed"
-- ARGV[8]  how long a renewed slot lasts
-- ARGV[9]  the number of probes
if not state.open or state.epoch ~= tonumber(ARGV[6]) then return reply() end
local slot, news = 'p' .. ARGV[5], ARGV[7]

if news == 'failed' then
  move(true, openFor)
elseif news == 'passed' then
  set(slot, 0)
  local passed = 0
  for field, lapses in pairs(state) do
    if string.sub(field, 1, 1) == 'p' and lapses == 0 then passed = passed + 1 end
  end
  if passed >= tonumber(ARGV[9]) then move(false, 0) end
elseif (state[slot] or 0) > 0 and news == 'running' then
  set(slot, now + tonumber(ARGV[8]))
elseif (state[slot] or 0) > 0 then
  unset(slot)
  announce()
end
return reply()
