-- A token bucket: the level is the tokens that are missing.

-- Leased permits must not drain before they are spent, or a full burst could follow on their
-- heels. So they lie on top of as much as drains in a lease's life.
local cushion = ceil(life * count / period)

function open(_, state)
  drain(state)
  return floor(burst - level)
end

function leasable(free) return min(free, burst - cushion) end

function retry(_, cost) return drainTime(level + cost - burst) end

function add(key, permits, leased)
  if leased and level < cushion then setLevel(cushion) end
  return fill(key, permits)
end

-- The returned permits may have drained already, so those taken after them stay.
function remove(key, permits, receipt)
  local later = (serial - receipt) % WRAP
  if level > 0 then return lower(key, permits, later > 0 and later + cushion or 0) end
end
