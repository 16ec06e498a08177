-- What token.lua and leaky.lua share: a level that rises with each permit and drains at the rate.
--
-- State    "<taken> <since> <serial>". The level is `taken` less what has drained since `since`;
--          whole numbers keep any rate exact. serial is the running total of permits.
-- Receipt  the serial
local taken, since, serial, level

-- The spare second keeps the serial for as long as permits are likely to come back.
local lifetime = millis(period + 1000000)

local function setLevel(permits) taken, since, level = permits, now, permits end

local function drain(state)
  taken = nil
  if state then taken, since, serial = match(state, '^(%d+) (%d+) (%d+)$') end
  local elapsed = taken and now - since
  if not taken or elapsed < -period then
    taken, since, level, serial = 0, now, 0, now
    return
  end
  level = elapsed > 0 and taken - elapsed * count / period or taken + 0
  if level <= 0 then
    taken, since, level = 0, now, 0
  elseif elapsed >= period then -- else a changed rate would rewrite the past
    local periods = floor(elapsed / period)
    taken, since = taken - periods * count, since + periods * period
  end
end

local function drainTime(permits) return ceil(permits * period / count) + max(since - now, 0) end

function reset() return drainTime(level) end

-- Buckets that had drained start alike, so the keys of a command mostly share this part of their state.
local head, headTaken, headSince

local function save(key)
  if taken ~= headTaken or since ~= headSince then
    head, headTaken, headSince = format('%d %d ', taken, since), taken, since
  end
  local state = head .. format('%d', serial)
  call('PSETEX', key, level <= count and lifetime or millis(reset() + 1000000), state)
  return state
end

local function fill(key, permits)
  taken, level, serial = taken + permits, level + permits, (serial + permits) % WRAP
  return save(key), serial
end

-- lower takes permits off the level, down to `least`.
local function lower(key, permits, least)
  if level - permits >= least then
    taken, level = taken - permits, level - permits
  elseif level > least then
    setLevel(least)
  end
  return save(key)
end
