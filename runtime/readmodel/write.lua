-- Writes and deletes rows of one partition, with their records and index entries.
--
-- KEYS     the ledger, the index, the graves, then the key of each row
-- ARGV[1]  the feed's token, or "" for a dual write
-- ARGV[2]  the number of the feed's step
-- ARGV[3]  how long tombstones last, in ms: 0 is for ever, and -1 leaves none
-- ARGV[4]  the number of columns
-- ARGV[5]  the number of arguments that are the feed's notes
-- then     the notes, as field and value; the names of the columns; the id of each row;
--          and for each row its record. The record of a live row is followed by a mask
--          with "0" for each NULL column ("" if there is none), and by the values.
-- Reply    1, or 0 if the feed no longer owns the partition as it left it
--
-- A record is a state, a version of 21 digits, and the row's index entries, each ended
-- by a newline. The ledger puts 6 digits before it: the last full sync that saw the row.
local PUT, DELETE = 114, 100       -- r, d: ordered by version
local LOG_PUT, LOG_DELETE = 82, 68 -- R, D: ordered by the feed
local SWEEP, LOG_SWEEP = 115, 83   -- s, S: deleted unless the current full sync saw it
local CHECK = 63                   -- ?: nothing, unless Redis has lost a part of the row

local call, byte, sub, gmatch = redis.call, string.byte, string.sub, string.gmatch
local KEYS, ARGV, unpack = KEYS, ARGV, unpack
local ledger, index, graves = KEYS[1], KEYS[2], KEYS[3]
local token, lifetime, width = ARGV[1], tonumber(ARGV[3]), tonumber(ARGV[4])
local feed, count = token ~= '', #KEYS - 3
local names = 5 + tonumber(ARGV[5])
local ids = names + width

if feed then
  local owner = call('HMGET', ledger, '~owner', '~step')
  if owner[1] ~= token then return 0 end
  if owner[2] == ARGV[2] then return 1 end -- a retry after a lost reply
  if tonumber(owner[2]) ~= tonumber(ARGV[2]) - 1 then return 0 end
  call('HSET', ledger, '~step', ARGV[2], unpack(ARGV, 6, names))
end

local stored = call('HMGET', ledger, '~sync', unpack(ARGV, ids + 1, ids + count))
local sync = stored[1] or '000000'
local records, entries, buried, damaged = {}, {}, {}, false

local function isLive(state) return state == PUT or state == LOG_PUT end

local function setEntries(list, present)
  for entry in gmatch(list, '[^\n]+') do entries[entry] = present end
end

local function wins(state, version, old)
  local was, oldVersion = byte(old, 7), sub(old, 8, 28)
  if state == LOG_PUT and was ~= PUT and was ~= DELETE then return true end
  if version ~= oldVersion then return version > oldVersion end
  return state == DELETE or was == PUT or feed and (was == SWEEP or was == LOG_PUT)
end

local everyField = {}
for c = 1, width do everyField[2 * c - 1], everyField[2 * c] = ARGV[names + c], '' end

-- put stores the values that follow the mask at ARGV[at].
local function put(key, at, replaces)
  local mask, fields = ARGV[at], everyField
  if mask == '' then
    for c = 1, width do fields[2 * c] = ARGV[at + c] end
  else
    local n = 0
    fields = {}
    for c = 1, width do
      if byte(mask, c) ~= 48 then
        fields[n + 1], fields[n + 2], n = ARGV[names + c], ARGV[at + c], n + 2
      end
    end
  end
  if replaces then call('DEL', key) end
  -- Junk at one key must not end the script between a row and its record.
  if type(redis.pcall('HSET', key, unpack(fields))) == 'table' then
    call('DEL', key)
    call('HSET', key, unpack(fields))
  end
end

local function remove(key, id, old, tombstone)
  call('DEL', key)
  if old then setEntries(sub(old, 29), false) end
  records[id] = lifetime >= 0 and sync .. tombstone
  buried[#buried + 1] = id
end

local function check(key, id, old)
  if call('EXISTS', key) == 0 then
    damaged = true
    return remove(key, id, old, 's' .. sub(old, 8, 28))
  end
  for entry in gmatch(sub(old, 29), '[^\n]+') do
    if entries[entry] == nil and not call('ZSCORE', index, entry) then damaged, entries[entry] = true, true end
  end
end

-- update is a put over an existing record.
local function update(key, id, old, record, at)
  local list, unseen = sub(old, 29), sub(old, 1, 6) ~= sync
  if wins(byte(record), sub(record, 2, 22), old) then
    put(key, at, true)
    records[id] = sync .. record
    local newList = sub(record, 23)
    if unseen or newList ~= list then
      setEntries(list, false)
      setEntries(newList, true)
    end
  elseif feed and unseen then -- the stored row is newer, and must survive the sweep
    records[id] = sync .. sub(old, 7)
    setEntries(list, true)
  end
end

local function delete(key, id, old, record)
  local state, was = byte(record), old and byte(old, 7)
  if state == DELETE then
    if not old or wins(state, sub(record, 2), old) then
      remove(key, id, old, was == LOG_DELETE and 'D' .. sub(record, 2) or record)
    end
  elseif state == LOG_DELETE then
    remove(key, id, old, old and 'D' .. sub(old, 8, 28) or record)
  elseif isLive(was) and state == CHECK then
    check(key, id, old)
  elseif isLive(was) and sub(old, 1, 6) ~= sync then
    remove(key, id, old, (state == LOG_SWEEP and 'D' or 's') .. sub(old, 8, 28))
  end
end

local at = ids + count + 1
for i = 1, count do
  local key, id, record = KEYS[3 + i], ARGV[ids + i], ARGV[at]
  local old, state = records[id], byte(record)
  if old == nil then old = stored[i + 1] end
  if state ~= PUT and state ~= LOG_PUT then
    delete(key, id, old, record)
    at = at + 1
  else
    if old then
      update(key, id, old, record, at + 1)
    else
      put(key, at + 1, ARGV[at + 1] ~= '')
      records[id] = sync .. record
      if #record > 22 then setEntries(sub(record, 23), true) end
    end
    at = at + 2 + width
  end
end

local function callInParts(command, key, args)
  for from = 1, #args, 2000 do call(command, key, unpack(args, from, math.min(from + 1999, #args))) end
end

local set, unset, n = {}, {}, 0
for id, record in pairs(records) do
  if record then set[n + 1], set[n + 2], n = id, record, n + 2 else unset[#unset + 1] = id end
end
callInParts('HSET', ledger, set)
callInParts('HDEL', ledger, unset)

set, unset, n = {}, {}, 0
for entry, present in pairs(entries) do
  if present then set[n + 1], set[n + 2], n = '0', entry, n + 2 else unset[#unset + 1] = entry end
end
callInParts('ZADD', index, set)
callInParts('ZREM', index, unset)

-- Each deletion clears up to two expired tombstones, so they never pile up.
if lifetime > 0 and #buried > 0 then
  local clock = call('TIME')
  local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
  for _, id in ipairs(buried) do call('ZADD', graves, string.format('%d', now), id) end
  for _, id in ipairs(call('ZRANGEBYSCORE', graves, '-inf', string.format('%d', now - lifetime), 'LIMIT', 0, 2 * #buried)) do
    local record = call('HGET', ledger, id)
    if record and not isLive(byte(record, 7)) then call('HDEL', ledger, id) end
    call('ZREM', graves, id)
  end
end

if damaged then -- the partition now looks lost to this feed and to any other
  call('HDEL', ledger, '~owner', '~step')
  return 0
end
return 1
