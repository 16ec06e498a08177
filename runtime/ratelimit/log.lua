-- An exact log of grants.
--
-- State    a sorted set of "<time> <before> <permits>", scored by time. `before` is the running
--          total of earlier grants, so the first and last members give the sum of all.
-- Receipt  the time
local horizon = format('%d', now - period)
local total, base, oldest, oldestPermits, newest, newestPermits

local function parse(member)
  local at, before, permits = match(member or '', '^(%d+) (%d+) (%d+)$')
  if at then return at + 0, before + 0, permits + 0 end
end

local function entry(key, rank) return parse(call('ZRANGE', key, rank, rank)[1]) end

local function insert(key, at, before, permits)
  call('ZADD', key, format('%d', at), format('%d %d %d', at, before % WRAP, permits))
end

function open(key)
  local before
  oldest = nil
  if type(redis.pcall('ZREMRANGEBYSCORE', key, '-inf', horizon)) == 'number' then
    oldest, base, oldestPermits = entry(key, '0')
  end
  if oldest then newest, before, newestPermits = entry(key, '-1') end
  if not before or newest > now + period then
    call('DEL', key)
    total, base, oldest, newest = 0, 0, nil, 0
  else
    total = (before + newestPermits - base) % WRAP
  end
  return count - total
end

function reset() return total > 0 and newest + period - now or 0 end

function retry(key, cost)
  local excess = total + cost - count
  if oldest and excess <= oldestPermits then return oldest + period - now end
  local low, high, found = 0, call('ZCARD', key) - 1, newest
  while low <= high do
    local middle = floor((low + high) / 2)
    local at, before, permits = entry(key, middle)
    if at and (before + permits - base) % WRAP >= excess then
      found, high = at, middle - 1
    else
      low = middle + 1
    end
  end
  return found + period - now
end

function add(key, permits, leased)
  local at = leased and now + life or now
  if at > newest then
    newest, newestPermits = at, 0
  else -- the members must stay in the order of their totals
    call('ZREMRANGEBYRANK', key, '-1', '-1')
  end
  insert(key, newest, base + total - newestPermits, newestPermits + permits)
  total = total + permits
  call('PEXPIRE', key, millis(reset()))
  return nil, newest
end

-- The later members, of which there are few, are written again with their new totals.
function remove(key, permits, receipt)
  local members = call('ZRANGEBYSCORE', key, format('%d', receipt), '+inf')
  local at, before, held = parse(members[1])
  if at ~= receipt then return end
  permits = min(permits, held)
  call('ZREMRANGEBYSCORE', key, format('%d', receipt), '+inf')
  insert(key, at, before, held - permits)
  for i = 2, #members do
    at, before, held = parse(members[i])
    if at then insert(key, at, before - permits, held) end
  end
  call('PEXPIRE', key, millis(newest + period - now))
end
