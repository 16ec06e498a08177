-- What a tag or a fenced entry holds. Shared by the cache's scripts.
--
-- token  "~T", 11 random characters, the time of the tag's last eviction in µs
-- fence  "~F", "1" if writes overlapped under it or else "0", and for each
--        writer 11 random characters and a deadline in ms (13 digits)

-- An evicted tag stays for this many ms, so a missing one has been quiet as long.
local RECALL = 10000

local call, sub = redis.call, string.sub
local time = call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = (micros - micros % 1000) / 1000

-- The steps of one command share most of their numbers.
local printed = {}
local function digits(n)
  local text = printed[n]
  if not text then
    text = string.format('%d', n)
    printed[n] = text
  end
  return text
end

-- A key of another type reads as missing, and is overwritten.
local function get(key)
  local value = redis.pcall('GET', key)
  return type(value) == 'string' and value or ''
end

-- Returns a fence's other live writers, their last deadline, and the deadline of this one.
local function writers(value, writer)
  if sub(value, 1, 2) ~= '~F' then return '', 0 end
  local others, last, own = nil, 0, nil
  for at = 4, #value - 23, 24 do
    local deadline = tonumber(sub(value, at + 11, at + 23)) or 0
    if deadline > now then
      if sub(value, at, at + 10) == writer then
        own = deadline
      else
        others = others or {}
        others[#others + 1] = sub(value, at, at + 23)
        last = math.max(last, deadline)
      end
    end
  end
  return others and table.concat(others) or '', last, own
end

local function mint(key, random, evicted, ms)
  local value = '~T' .. random .. digits(evicted)
  call('SET', key, value, 'PX', ms)
  return value
end

-- Returns a tag's token, which it makes if need be to last ms, or its fence.
local function token(key, random, ms)
  local value = get(key)
  if value:find('^~T...........%d+$') then return value, true end
  if writers(value, '') ~= '' then return value end
  -- A fence that lapsed may have had a commit under it until just now.
  local evicted = sub(value, 1, 2) == '~F' and micros - 1 or micros - RECALL * 1000
  return mint(key, random, evicted, ms)
end
