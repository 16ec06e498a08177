-- Places and lifts fences, and reads tokens. Follows marks.lua. One script does
-- all, so that the steps which end a write take one round trip.
--
-- KEYS[i]     an entry or a tag
-- ARGV[1]     the channel of local tiers
-- ARGV[4i-2]  the step's letter, "t" for a tag or "e" for an entry, and the key's stripe
-- ARGV[4i-1]  the writer's random characters
-- ARGV[4i]    a time in ms
-- ARGV[4i+1]  an entry, or ""
-- Reply       a string for each step, then the time in µs

local NOBODY = '...........'

local function fence(key, tag, overlapped, holders, last)
  local ms = last - now + (tag and RECALL or 0)
  redis.call('SET', key, (overlapped and '~F1' or '~F0') .. holders, 'PX', digits(ms))
end

local function hold(key, tag, writer, ms, renewing)
  local value = get(key)
  local others, last, own = writers(value, writer)
  local overlapped = others ~= '' or (own and value:sub(3, 3) == '1') or (renewing and not own)
  fence(key, tag, overlapped, others .. writer .. digits(now + ms), math.max(last, now + ms))
  return tag and value or ''
end

local steps = {}

-- Hold fences a key, and answers with what a tag held.
function steps.h(key, tag, writer, ms) return hold(key, tag, writer, ms, false) end

-- Renew also places a fence that was lost, but then cannot rule out an overlap.
function steps.n(key, tag, writer, ms) return hold(key, tag, writer, ms, true) end

-- Linger leaves a fence to lapse. All such share one place in it, to keep it short.
function steps.l(key, tag, writer, ms)
  local others = writers(get(key), writer)
  local rest, last, earlier = writers('~F1' .. others, NOBODY)
  local deadline = math.max(earlier or 0, now + ms)
  fence(key, tag, true, rest .. NOBODY .. digits(deadline), math.max(last, deadline))
  return ''
end

-- Release evicts, and lifts the writer's fence. A writer that was alone under
-- it stores its entry for ms, or is answered with the tag's new token.
function steps.r(key, tag, writer, ms, entry)
  local value = get(key)
  local others, last, own = writers(value, writer)
  local alone = own and value:sub(3, 3) == '0'
  if others ~= '' then
    fence(key, tag, true, others, last)
  elseif tag then
    local fresh = mint(key, writer, micros, RECALL)
    return alone and fresh or ''
  elseif alone and entry ~= '' then
    redis.call('SET', key, entry, 'PX', ms)
  elseif value ~= '' then
    redis.call('DEL', key)
  end
  return ''
end

-- Token answers with a tag's token or fence, and makes the token last ms.
function steps.t(key, _, writer, ms)
  local value, old = token(key, writer, ms)
  if old then redis.call('PEXPIRE', key, ms, 'GT') end
  return value
end

-- Set stores an entry that only its tags guard.
function steps.s(key, _, _, ms, entry)
  redis.call('SET', key, entry, 'PX', ms)
  return ''
end

local stripes = {}
for i = 1, #KEYS do
  local stripe = ARGV[4 * i - 2]:sub(3)
  if stripe ~= '' then stripes[#stripes + 1] = stripe end
end
-- A full server refuses SET only until a script has written. This write changes nothing.
if #stripes > 0 then redis.call('PEXPIRE', KEYS[1], 1, 'GT') end

local replies = {}
for i, key in ipairs(KEYS) do
  local what = ARGV[4 * i - 2]
  replies[i] = steps[what:sub(1, 1)](key, what:sub(2, 2) == 't', ARGV[4 * i - 1], ARGV[4 * i], ARGV[4 * i + 1])
end
if #stripes > 0 then redis.call('PUBLISH', ARGV[1], table.concat(stripes)) end
replies[#replies + 1] = digits(micros)
return replies
