-- Places and lifts fences, and reads tokens. Follows marks.lua. One script does
-- all, so that the steps which end a write take one round trip.
--
-- KEYS[i]     an entry or a tag
-- ARGV[1]     the channel of local tiers
-- ARGV[2]     the stripes to announce there
-- ARGV[4i-1]  the step's letter: upper case for a tag, lower case for an entry
-- ARGV[4i]    the writer's random characters
-- ARGV[4i+1]  a time in ms
-- ARGV[4i+2]  an entry, or ""
-- Reply       a string for each step, then the time in µs

-- Each step reads all of a fence's writers. Those past MAX_WRITERS, and all that have left
-- it to lapse, therefore share one place in it, which nobody lifts.
local MAX_WRITERS, NOBODY = 16, '...........'

-- last is the latest deadline among the others. Without a writer the fence holds only them.
local function fence(key, tag, overlapped, others, writer, deadline, last)
  local value = (overlapped and '~F1' or '~F0') .. others .. (writer and writer .. digits(deadline) or '')
  call('SET', key, value, 'PX', digits((deadline > last and deadline or last) - now + (tag and RECALL or 0)))
end

-- Lua hashes every byte that it reads, so of an entry it reads only the start.
local function peek(key)
  local value = redis.pcall('GETRANGE', key, '0', '63')
  if type(value) ~= 'string' then return '' end
  return #value == 64 and sub(value, 1, 2) == '~F' and get(key) or value
end

if ARGV[2] ~= '' then
  -- A full server refuses SET only until a script has written. This write changes nothing.
  call('PEXPIRE', KEYS[1], '1', 'GT')
  call('PUBLISH', ARGV[1], ARGV[2])
end

local replies = {}
for i = 1, #KEYS do
  local key, step, writer, ms, reply = KEYS[i], ARGV[4 * i - 1], ARGV[4 * i], ARGV[4 * i + 1], ''
  local tag = step == 'H' or step == 'R' or step == 'N' or step == 'L'

  if step == 'T' then
    -- Token answers with a tag's token or fence, and makes the token last ms.
    local old
    reply, old = token(key, writer, ms)
    if old then call('PEXPIRE', key, ms, 'GT') end

  elseif step == 's' then
    -- Set stores an entry that only its tags guard.
    call('SET', key, ARGV[4 * i + 2], 'PX', ms)

  else
    local value = peek(key)
    local others, last, own = writers(value, writer)
    local alone = own and sub(value, 3, 3) == '0'

    if step == 'r' or step == 'R' then
      -- Release evicts, and lifts the writer's fence. A writer that was alone under
      -- it stores its entry for ms, or is answered with the tag's new token.
      if others ~= '' then
        fence(key, tag, true, others, nil, 0, last)
      elseif tag then
        local fresh = mint(key, writer, micros, digits(RECALL))
        if alone then reply = fresh end
      elseif alone and ARGV[4 * i + 2] ~= '' then
        call('SET', key, ARGV[4 * i + 2], 'PX', ms)
      elseif value ~= '' then
        call('DEL', key)
      end

    else
      -- Hold fences a key, and answers with what a tag held. Renew also places a fence that was
      -- lost, but then cannot rule out an overlap. Linger leaves a fence to lapse.
      local deadline, lingering = now + ms, step == 'l' or step == 'L'
      if lingering or not own and #others >= MAX_WRITERS * 24 then
        local earlier
        others, last, earlier = writers('~F1' .. others, NOBODY)
        fence(key, tag, true, others, NOBODY, math.max(earlier or 0, deadline), last)
      else
        local overlapped = others ~= '' or (own or step == 'n' or step == 'N') and not alone
        fence(key, tag, overlapped, others, writer, deadline, last)
      end
      if tag and not lingering then reply = value end
    end
  end
  replies[i] = reply
end
replies[#KEYS + 1] = digits(micros)
return replies
