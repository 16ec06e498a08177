-- Takes a probe's slot. It follows state.lua. The slot is given if the reply says open, with no wait.
--
-- ARGV[5]  the probe's token
-- ARGV[6]  how long a slot lasts unless it is renewed
-- ARGV[7]  the number of probes
if not state.open or left() > 0 then return reply(left()) end
local slot, life = 'p' .. ARGV[5], tonumber(ARGV[6])

local taken, passed, wait, lapsed = 0, 0, life, {}
for field, lapses in pairs(state) do
  if string.sub(field, 1, 1) == 'p' and field ~= slot then
    if lapses == 0 then
      passed = passed + 1
    elseif lapses > now then
      taken, wait = taken + 1, math.min(wait, lapses - now)
    else
      lapsed[#lapsed + 1] = field
    end
  end
end
for _, field in ipairs(lapsed) do unset(field) end

-- With nothing under way there is always a slot, even if a deploy has lowered the number of probes.
if taken > 0 and taken + passed >= tonumber(ARGV[7]) then return reply(wait) end
set(slot, now + life)
expire()
return reply()
