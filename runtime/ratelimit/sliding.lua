-- Counters for 32 slots of the period. A slot counts in full until all of it is a period old.
--
-- State    "<total> <slot> <held> ", where held is the permits of that slot, and then those of
--          the 32 slots before it, oldest first, each ended by a comma. Zero is left out.
-- Receipt  the slot
local width = ceil(period / 32)
local current = floor(now / width)
local total, slot, held, older, newer

local function freedIn(number) return (number + 33) * width - now end

local sub, commas = string.sub, string.rep(',', 32)
-- The slots before this one are older .. newer, which saves building a string that add would only copy.
local label, lifetime = format(' %d ', current), millis(freedIn(current))

-- The keys of one command share most of their counts.
local digits = setmetatable({}, {__index = function(known, n)
  known[n] = format('%d', n)
  return known[n]
end})

function open(_, state)
  -- `at` is the oldest field. The first that is not empty runs from `from` to `after`.
  local at, from, permits, after
  total = nil
  if state then total, slot, held, at, from, permits, after = match(state, '^(%d+) (%d+) (%d+) (),*()(%d*),?()') end
  local steps = total and current - slot
  if not total or steps > 32 or steps < -32 then
    total, slot, held, older, newer = 0, current, 0, commas, ''
  elseif steps <= 0 then
    slot, older, newer = current - steps, sub(state, at), ''
  else
    local left = steps
    while left > 0 and permits ~= '' and from - at < left do
      left = left - (from - at) - 1
      total, at = total - permits, after
      if left > 0 then from, permits, after = match(state, '^,*()(%d*),?()', at) end
    end
    older, newer = sub(state, at + left), held .. sub(commas, 1, steps)
    slot, held = current, 0
  end
  return count - total
end

function reset() return freedIn(slot) end

function retry(_, cost)
  local excess, number = total + cost - count, slot - 32
  for permits in string.gmatch(older .. newer, '(%d*),') do
    if permits ~= '' then excess = excess - permits end
    if excess <= 0 then break end
    number = number + 1
  end
  return freedIn(number)
end

function add(key, permits)
  total = total + permits
  local state = digits[total] .. (slot == current and label or format(' %d ', slot)) .. digits[held + permits] .. ' ' .. older .. newer
  call('PSETEX', key, slot == current and lifetime or millis(reset()), state)
  return state, slot
end

function remove(key, permits, receipt)
  if receipt == slot then return (add(key, -min(permits, held + 0))) end
  local number = slot - 33
  older = string.gsub(older .. newer, '(%d*),', function(field)
    number = number + 1
    if number ~= receipt or field == '' then return field .. ',' end
    local kept = max(field - permits, 0)
    total = total - (field - kept)
    return format('%d,', kept)
  end)
  newer = ''
  return (add(key, 0))
end
