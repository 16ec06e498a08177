-- The start of every breaker script: it loads one state. Times are microseconds.
--
-- KEYS[1]  the state, a hash:
--            open     1 unless closed; it is half-open from `until` on
--            until    open: when probes start; closed: when failures start to count
--            epoch    the time of the last move, which names the period
--            judge    when the instances will have reported their successes
--            s<time>  successes in the bucket that starts then
--            f<time>  failures in that bucket, or at that time if they must be consecutive
--            p<token> when a probe's slot lapses, or 0 once the probe has passed
-- ARGV[1]  the channel
-- ARGV[2]  the message for it: the value of by
-- ARGV[3]  the window
-- ARGV[4]  how long it stays open
-- Reply    {1 if open, epoch, the time, time left before `until`, time to wait before asking again}
local key, window, openFor = KEYS[1], tonumber(ARGV[3]), tonumber(ARGV[4])
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]

-- An open state outlasts its pause by this much, and then counts as closed.
local LINGER = 3600 * 1000000

local state = {}
local stored = redis.pcall('HGETALL', key)
if stored.err then
  redis.call('DEL', key)
else
  for i = 1, #stored, 2 do state[stored[i]] = tonumber(stored[i + 1]) end
end

local function exact(n) return string.format('%d', n) end

local function set(field, n)
  state[field] = n
  redis.call('HSET', key, field, exact(n))
end

local function unset(field)
  state[field] = nil
  redis.call('HDEL', key, field)
end

local function left() return math.max((state['until'] or 0) - now, 0) end

local function expire()
  redis.call('PEXPIRE', key, exact(math.ceil((left() + (state.open and LINGER or window)) / 1000)))
end

-- Has every instance read the state, and returns how many listen. Without the right to publish they poll.
local function announce()
  return tonumber(redis.pcall('PUBLISH', ARGV[1], ARGV[2])) or 0
end

local function move(open, pause)
  local epoch = math.max(now, (state.epoch or 0) + 1)
  redis.call('DEL', key)
  state = {}
  set('epoch', epoch)
  set('until', now + pause)
  if open then set('open', 1) end
  expire()
  announce()
end

local function reply(wait)
  return {state.open or 0, state.epoch or 0, now, left(), wait or 0}
end
