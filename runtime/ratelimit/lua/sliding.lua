-- Counters for 32 slots of the period. A slot counts in full until all of it is a period old.
--
-- State    "<total> <newest> <closed>", then " <slot mod 64>:<permits>" for each older slot
--          that is in use, oldest first. closed is their sum, and slot `newest` has the rest.
-- Receipt  the slot
local width = ceil(period / 32)
local current = floor(now / width)
local total, newest, closed, older

local function freedIn(slot) return (slot + 33) * width - now end
local function slotOf(short) return newest - (newest - short) % 64 end

local lifetime = millis(freedIn(current))

function open(_, state)
  total = nil
  if state then total, newest, closed, older = match(state, '^(%d+) (%d+) (%d+)(.*)') end
  newest = total and newest + 0
  if not total or newest < current - 32 or newest > current + 32 then
    total, newest, closed, older = 0, current, 0, ''
    return count
  end
  total, closed = total + 0, closed + 0
  while older ~= '' do
    local short, permits, rest = match(older, '^ (%d+):(%d+)()')
    if not short then return open() end
    if slotOf(short) >= current - 32 then break end
    total, closed, older = total - permits, closed - permits, string.sub(older, rest)
  end
  return count - total
end

function reset() return total > 0 and freedIn(newest) or 0 end

function retry(_, cost)
  local excess = total + cost - count
  for short, permits in string.gmatch(older, ' (%d+):(%d+)') do
    excess = excess - permits
    if excess <= 0 then return freedIn(slotOf(short)) end
  end
  return freedIn(newest)
end

local function save(key)
  local state = format('%d %d %d', total, newest, closed) .. older
  call('PSETEX', key, newest == current and lifetime or millis(freedIn(newest)), state)
  return state
end

function add(key, permits, leased)
  local slot = leased and current + 1 or current -- a lease lives for one slot at most
  if slot > newest then
    if total > closed then older = older .. format(' %d:%d', newest % 64, total - closed) end
    newest, closed = slot, total
  end
  total = total + permits
  return save(key), newest
end

function remove(key, permits, receipt)
  if total == 0 or receipt < current - 32 or receipt > newest then return end
  if receipt == newest then
    total = total - min(permits, total - closed)
  else
    older = string.gsub(older, format('( %d:)(%%d+)', receipt % 64), function(label, held)
      permits = min(permits, held + 0)
      total, closed = total - permits, closed - permits
      return label .. format('%d', held - permits)
    end)
  end
  return save(key)
end
