-- Adds one instance's counts, and opens the breaker if the fleet's cross the threshold. It follows state.lua.
--
-- An instance without failures sends nothing, so before it opens, the others are
-- asked for their successes. The reply's wait then says when to judge again.
--
-- ARGV[5]   the epoch that the counts belong to
-- ARGV[6]   "count", "judge", or "conclude" once the wait is over
-- ARGV[7]   the ratio
-- ARGV[8]   the least number of calls for the ratio
-- ARGV[9]   the number of consecutive failures, or 0 to use the ratio
-- ARGV[10]  how many subscribers are no other instance, or -1 if PUBLISH cannot count them all
-- ARGV[11]  how long the others get to report
-- ARGV[12]  new failures
-- ARGV[13]  the time of the instance's last success, if failures must be consecutive
-- ARGV[14…] pairs of an age and a number of new successes
if state.open or left() > 0 or state.epoch and state.epoch ~= tonumber(ARGV[5]) then
  return reply()
end
local consecutive, pollWait = tonumber(ARGV[9]), tonumber(ARGV[11])
local step = consecutive > 0 and 1 or math.floor(window / 10)

local function add(kind, age, n)
  local field = kind .. exact(math.floor((now - age) / step) * step)
  if n > 0 then set(field, (state[field] or 0) + n) end
end

local function count(since)
  local totals = {s = 0, f = 0}
  local old = {}
  for field, n in pairs(state) do
    local kind, at = string.match(field, '^([sf])(%d+)$')
    if kind and tonumber(at) <= since then
      old[#old + 1] = field
    elseif kind then
      totals[kind] = totals[kind] + n
    end
  end
  for _, field in ipairs(old) do unset(field) end
  return totals.s + totals.f, totals.f
end

local function crossed(calls, failures)
  if consecutive > 0 then return failures >= consecutive end
  return calls >= tonumber(ARGV[8]) and failures / calls >= tonumber(ARGV[7])
end

add('f', 0, tonumber(ARGV[12]))
for i = 14, #ARGV, 2 do add('s', tonumber(ARGV[i]), tonumber(ARGV[i + 1])) end
expire()

local opens = crossed(count(math.max(now - window, math.min(tonumber(ARGV[13]), now - 1))))
if ARGV[6] == 'count' then return reply() end
if not opens then
  if state.judge then unset('judge') end
  return reply()
end
if ARGV[6] == 'judge' then
  -- A time from far in the future is from another server's clock.
  if not state.judge or state.judge <= now or state.judge > now + pollWait then
    set('judge', announce() > tonumber(ARGV[10]) and now + pollWait or now)
  end
  if now < state.judge then return reply(state.judge - now) end
end
move(true, openFor)
return reply()
