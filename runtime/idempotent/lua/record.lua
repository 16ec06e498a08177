-- The start of every script on records. Each serves many calls at once. Times are milliseconds.
--
-- KEYS   one record for each call: a string of these words, with a space after each, and then its detail
--          version  1
--          state    pending, processing, succeeded, failed or unknown
--          owner    the token of the call that wrote it
--          args     the digest of the request's arguments
--          since    when it reached the state
--          lapses   pending and processing: when the owner counts as dead; otherwise 0
--        The detail is a success's result as JSON, or else the reason.
-- ARGV   six for each call: its token, args, the new state and detail, and how long the lease and the record last
-- Reply  four for each call: "owned" and three empty strings if the change was made,
--        or else the record's state, args, detail and since. The state of other data is "foreign".
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local nowText = string.format('%d', now)

local NONE, FOREIGN = {state = 'none'}, {state = 'foreign'}

-- `stored` is the state as written, and `state` what it means now.
local function load(key)
  local text = redis.pcall('GET', key)
  if not text then return NONE end
  if type(text) ~= 'string' then return FOREIGN end
  local state, owner, args, since, lapses, at = string.match(text, '^1 (%l+) (%S+) (%x+) (%d+) (%d+) ()')
  if not state then return FOREIGN end
  local record = {stored = state, state = state, owner = owner, args = args, since = since, detail = string.sub(text, at)}
  if lapses ~= '0' and tonumber(lapses) <= now then
    record.state = state == 'pending' and 'failed' or 'unknown'
    record.since, record.detail = lapses, 'its instance died or lost touch with Redis'
  end
  return record
end

local function save(key, change, since)
  local lapses = '0'
  if change.state == 'pending' or change.state == 'processing' then
    lapses = string.format('%d', now + change.lease)
  end
  local text = '1 ' .. change.state .. ' ' .. change.token .. ' ' .. change.args .. ' '
    .. (since or nowText) .. ' ' .. lapses .. ' ' .. change.detail
  redis.call('SET', key, text, 'PX', change.life)
  return true
end

local function running(record) return record.stored == 'pending' or record.stored == 'processing' end

-- Calls apply(key, record, change) for each call. It returns true if it made the change.
local function each(apply)
  local reply, change = {}, {}
  for i = 1, #KEYS do
    local key, a, r = KEYS[i], 6 * i, 4 * i
    change.token, change.args, change.state = ARGV[a - 5], ARGV[a - 4], ARGV[a - 3]
    change.detail, change.lease, change.life = ARGV[a - 2], ARGV[a - 1], ARGV[a]
    local record = load(key)
    if record ~= FOREIGN and apply(key, record, change) then
      reply[r - 3], reply[r - 2], reply[r - 1], reply[r] = 'owned', '', '', ''
    else
      reply[r - 3], reply[r - 2], reply[r - 1], reply[r] = record.state, record.args or '', record.detail or '', record.since or ''
    end
  end
  return reply
end
