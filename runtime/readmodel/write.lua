-- Writes and deletes rows of one partition, with their records and index entries.
--
-- The model puts one line before this file, which saves each call as many arguments:
--   local fields, lifetime = {name, '', name, '', ...}, ms
-- Those are its columns, and how long tombstones last: 0 is for ever, and -1 leaves none.
--
-- KEYS     the ledger, the index, the graves, then the key of each row
-- ARGV[1]  the number of the feed's arguments, which is 0 for a dual write
-- then     the feed's token, the number of its step, and notes for the ledger as field
--          and value; the id of each row; and for each row its record. The record of a
--          live row is followed by a mask with "0" for each NULL column ("" if there is
--          none), and by the values.
-- Reply    1, or 0 if the feed no longer owns the partition as it left it
--
-- A record is a state, a version of 21 digits, and the row's index entries, each ended
-- by a newline. The ledger puts 6 digits before it: the last full sync that saw the row.
local PUT, DELETE = 114, 100       -- r, d: ordered by version
local LOG_PUT, LOG_DELETE = 82, 68 -- R, D: ordered by the feed
local SWEEP, LOG_SWEEP = 115, 83   -- s, S: deleted unless the current full sync saw it
local CHECK = 63                   -- ?: nothing, unless Redis has lost a part of the row

local call, try, byte, sub, find = redis.call, redis.pcall, string.byte, string.sub, string.find
local KEYS, ARGV, unpack, type = KEYS, ARGV, unpack, type
local ledger, index, graves = KEYS[1], KEYS[2], KEYS[3]
local ids, width, count = 1 + ARGV[1], #fields / 2, #KEYS - 3
local feed = ids > 1

if feed then
  local owner = call('HMGET', ledger, '~owner', '~step')
  if owner[1] ~= ARGV[2] then return 0 end
  if owner[2] == ARGV[3] then return 1 end -- a retry after a lost reply
  if tonumber(owner[2]) ~= ARGV[3] - 1 then return 0 end
  call('HSET', ledger, '~step', unpack(ARGV, 3, ids))
end

local stored = call('HMGET', ledger, '~sync', unpack(ARGV, ids + 1, ids + count))
local sync = stored[1] or '000000'
-- What is to be written once the rows are: false removes a record or an entry.
local records, entries = {}, {}
local buried, damaged

-- setEntries marks each entry in text from the given position on.
local function setEntries(entries, text, from, present)
  while from < #text do
    local to = find(text, '\n', from, true)
    entries[sub(text, from, to - 1)], from = present, to + 1
  end
end

local at = ids + count + 1
-- One loop rather than a function for each case: making closures shows in the time of a lone write.
for i = 1, count do
  local key, id, record = KEYS[3 + i], ARGV[ids + i], ARGV[at]
  local old, state = records[id], byte(record)
  if old == nil then old = stored[i + 1] end
  local was, unseen = old and byte(old, 7), old and sub(old, 1, 6) ~= sync
  local live, tombstone = was == PUT or was == LOG_PUT, nil

  if state == PUT or state == LOG_PUT then
    local wins = not old or state == LOG_PUT and was ~= PUT and was ~= DELETE
    if not wins then
      local version, oldVersion = sub(record, 2, 22), sub(old, 8, 28)
      wins = version == oldVersion and (was == PUT or feed and (was == SWEEP or was == LOG_PUT)) or version > oldVersion
    end
    if wins then
      local mask, row = ARGV[at + 1], fields
      if mask == '' then
        for c = 1, width do row[2 * c] = ARGV[at + 1 + c] end
      else
        row = {}
        for c = 1, width do
          if byte(mask, c) ~= 48 then row[#row + 1], row[#row + 2] = fields[2 * c - 1], ARGV[at + 1 + c] end
        end
      end
      if unseen or mask ~= '' then call('DEL', key) end
      if type(try('HSET', key, unpack(row))) == 'table' then -- junk must not end the script between a row and its record
        call('DEL', key)
        call('HSET', key, unpack(row))
      end
      records[id] = sync .. record
      if not old or unseen or sub(record, 23) ~= sub(old, 29) then
        if old then setEntries(entries, old, 29, false) end
        setEntries(entries, record, 23, true)
      end
    elseif feed and unseen then -- the stored row is newer, and must survive the sweep
      records[id] = sync .. sub(old, 7)
      setEntries(entries, old, 29, true)
    end
    at = at + 1 + width
  elseif state == DELETE then
    if not old or sub(record, 2) >= sub(old, 8, 28) then tombstone = was == LOG_DELETE and 'D' .. sub(record, 2) or record end
  elseif state == LOG_DELETE then
    tombstone = old and 'D' .. sub(old, 8, 28) or record
  elseif state ~= CHECK then
    if live and unseen then tombstone = (state == LOG_SWEEP and 'D' or 's') .. sub(old, 8, 28) end
  elseif live and call('EXISTS', key) == 0 then
    damaged, tombstone = true, 's' .. sub(old, 8, 28)
  elseif live then
    for entry in string.gmatch(sub(old, 29), '[^\n]+') do
      if entries[entry] == nil and not call('ZSCORE', index, entry) then damaged, entries[entry] = true, true end
    end
  end

  if tombstone then
    call('DEL', key)
    if old then setEntries(entries, old, 29, false) end
    records[id], buried = lifetime >= 0 and sync .. tombstone, buried or {}
    buried[#buried + 1] = id
  end
  at = at + 1
end

-- flush sends changes in as few calls as unpack allows. With a score they are a sorted set's.
local function flush(changes, key, add, remove, score)
  local args, n = {'', ''}, 0
  for name, value in pairs(changes) do
    if not value then
      call(remove, key, name)
    elseif score then
      args[n + 1], args[n + 2], n = score, name, n + 2
    else
      args[n + 1], args[n + 2], n = name, value, n + 2
    end
    if n == 2000 then
      call(add, key, unpack(args, 1, n))
      n = 0
    end
  end
  if n > 0 then call(add, key, unpack(args, 1, n)) end
end
flush(records, ledger, 'HSET', 'HDEL')
flush(entries, index, 'ZADD', 'ZREM', '0')

-- Each deletion clears up to two expired tombstones, so they never pile up.
if buried and lifetime > 0 then
  local clock = call('TIME')
  local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
  for _, id in ipairs(buried) do call('ZADD', graves, string.format('%d', now), id) end
  for _, id in ipairs(call('ZRANGEBYSCORE', graves, '-inf', string.format('%d', now - lifetime), 'LIMIT', 0, 2 * #buried)) do
    local was = byte(call('HGET', ledger, id) or '', 7)
    if was ~= PUT and was ~= LOG_PUT then call('HDEL', ledger, id) end
    call('ZREM', graves, id)
  end
end

if damaged then -- the partition now looks lost to this feed and to any other
  call('HDEL', ledger, '~owner', '~step')
  return 0
end
return 1
