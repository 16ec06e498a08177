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
-- Reply  one string for each call: "owned" if the change was made, "foreign" for other data, and otherwise
--        the record's state, args, since and detail, with spaces between
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local nowText = string.format('%d', now)

local NONE, FOREIGN = {state = 'none'}, {state = 'foreign'}

-- `running` is true for a record that was written as pending or processing, even if it has lapsed.
local function load(key)
  local text = redis.pcall('GET', key)
  if not text then return NONE end
  if type(text) ~= 'string' then return FOREIGN end
  local state, owner, args, since, lapses, at = string.match(text, '^1 ([^ ]+) ([^ ]+) ([^ ]+) (%d+) (%d+) ()')
  if not state then return FOREIGN end
  local record = {state = state, running = lapses ~= '0', owner = owner, args = args, since = since, detail = string.sub(text, at)}
  if record.running and tonumber(lapses) <= now then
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

-- Calls apply(key, record, change) for each call. It returns true if it made the change.
local function each(apply)
  local reply = {}
  local change = {token = '', args = '', state = '', detail = '', lease = '', life = ''}
  for i = 1, #KEYS do
    change.token, change.args, change.state, change.detail, change.lease, change.life = unpack(ARGV, 6 * i - 5, 6 * i)
    local record = load(KEYS[i])
    if record ~= FOREIGN and apply(KEYS[i], record, change) then
      reply[i] = 'owned'
    elseif record.args then
      reply[i] = record.state .. ' ' .. record.args .. ' ' .. record.since .. ' ' .. record.detail
    else
      reply[i] = record.state
    end
  end
  return reply
end
