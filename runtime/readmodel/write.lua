-- Writes and deletes rows of one partition, with their records and index entries.
--
-- The model writes its own values in place of five names, which saves each call as many arguments:
--   WIDTH     the number of its columns
--   MASKS     1 if any of them can be NULL, else 0
--   NAMES     their names
--   ROW       each name and its value: 'id', ARGV[at + 1], 'user_id', ARGV[at + 2], ...
--   LIFETIME  how long tombstones last in ms: 0 is for ever, and -1 leaves none
--
-- KEYS     the ledger, the index, the graves, then the key of each row
-- ARGV[1]  the number of the feed's arguments, which is 0 for a dual write
-- then     the feed's token, the number of its step, and notes for the ledger as field
--          and value; the id of each row; and for each row its record. The record of a
--          live row is followed by its values and, with MASKS, by a mask with "0" for
--          each NULL column ("" if there is none).
-- Reply    1, or 0 if the feed no longer owns the partition as it left it
--
-- A record is a state, a version of 21 digits, and the row's index entries, each ended
-- by a newline. The ledger puts 6 digits before it: the last full sync that saw the row.
local PUT, DELETE = 114, 100       -- r, d: ordered by version
local LOG_PUT, LOG_DELETE = 82, 68 -- R, D: ordered by the feed
local REUSED = 85                  -- U: an R that keeps the version of an earlier row with its key
local SWEEP, LOG_SWEEP = 115, 83   -- s, S: deleted unless the current full sync saw it
local SETTLE = 33                  -- !: deleted, as the log has not brought the row that a D spared
local ADOPT = 43                   -- +: a row or an entry that may have no record
local CHECK = 63                   -- ?: nothing, unless Redis has lost a part of the row

local call, try, byte, sub, find = redis.call, redis.pcall, string.byte, string.sub, string.find
local KEYS, ARGV, unpack, type = KEYS, ARGV, unpack, type
local ledger, index, graves = KEYS[1], KEYS[2], KEYS[3]
local ids, count, width, masks, lifetime = 1 + ARGV[1], #KEYS - 3, WIDTH, MASKS, LIFETIME
local feed = ids > 1

if feed then
  local owner = call('HMGET', ledger, '~owner', '~step')
  if owner[1] ~= ARGV[2] then return 0 end
  local ahead = ARGV[3] - owner[2]
  if ahead ~= 1 then return ahead < 1 and 1 or 0 end -- a retry after a lost reply, or a step is missing
  call('HSET', ledger, '~step', unpack(ARGV, 3, ids))
end

local stored = call('HMGET', ledger, '~sync', unpack(ARGV, ids + 1, ids + count))
local sync = stored[1] or '000000'
-- records has this call's record of each id, or false. The lists are arguments that wait to be sent.
local records, changed, changes, additions = {}, {'', ''}, 0, 0
local added, removed, buried, damaged

-- send makes as few calls as unpack allows.
local function send(command, key, args, n)
  for from = 1, n, 2000 do redis.call(command, key, unpack(args, from, n < from + 2000 and n or from + 1999)) end
end

local at = ids + count + 1
-- One loop rather than a function for each case: making closures shows in the time of a lone write.
for i = 1, count do
  local key, id, record = KEYS[3 + i], ARGV[ids + i], ARGV[at]
  local old, state = records[id], byte(record)
  local again = old ~= nil
  if not again then old = stored[i + 1] end
  local was, unseen, live, new, tombstone, reindex
  if old then
    was, unseen = byte(old, 7), sub(old, 1, 6) ~= sync
    live = was == PUT or was == LOG_PUT or was == REUSED
  end

  if state == PUT or state == LOG_PUT then
    local wins = true
    if old and lifetime >= 0 then
      local version, oldVersion = sub(record, 2, 22), sub(old, 8, 28)
      local same = version == oldVersion and (was == PUT or feed and (was == SWEEP or was == LOG_PUT))
      wins = same or version > oldVersion or feed and was == REUSED and state == PUT
      if state == LOG_PUT then
        local dual = was == PUT or was == DELETE
        if dual then call('ZREM', graves, id) end -- the row is no longer in doubt
        -- A dual write may be ahead of the log, but not of a snapshot that began after it.
        if not wins and (unseen or not dual) then wins, record = true, 'U' .. oldVersion .. sub(record, 23) end
      end
    end
    if wins then
      if unseen then call('DEL', key) end -- it may have columns that the model has dropped
      local mask, row, nulls = masks == 1 and ARGV[at + width + 1] or '', nil, nil
      if mask ~= '' then
        row, nulls = {}, {}
        for c, name in ipairs({NAMES}) do
          if byte(mask, c) == 48 then nulls[#nulls + 1] = name else row[#row + 1], row[#row + 2] = name, ARGV[at + c] end
        end
      end
      -- HSET is the first write, since Redis holds a script to maxmemory only until it has made one.
      local reply = row and try('HSET', key, unpack(row)) or try('HSET', key, ROW)
      if reply ~= 0 and reply ~= width and type(reply) == 'table' then
        if not find(reply.err, 'WRONGTYPE', 1, true) then return reply end
        call('DEL', key) -- junk must not end the script between a row and its record
        call('HSET', key, unpack(row or {ROW}))
      end
      if nulls then call('HDEL', key, unpack(nulls)) end
      new, reindex = sync .. record, not old or unseen or sub(record, 23) ~= sub(old, 29)
    elseif feed and unseen then -- the stored row is newer, and must survive the sweep
      new, reindex = sync .. sub(old, 7), true
    end
    at = at + width + masks
  elseif state == DELETE then
    -- Only the log knows which of the rows with a reused key a dual write means.
    if not old or (was == REUSED and feed) or (was ~= REUSED and sub(record, 2) >= sub(old, 8, 28)) then
      tombstone = was == LOG_DELETE and 'D' .. sub(record, 2) or record
    end
  elseif state == LOG_DELETE then
    if was == PUT and not unseen then -- the log has yet to bring this version, so it came after the delete
      call('ZADD', graves, '-' .. ARGV[3], id)
    else
      tombstone = old and 'D' .. sub(old, 8, 28) or record
    end
  elseif state == SETTLE then
    call('ZREM', graves, id)
    if was == PUT then tombstone = 'D' .. sub(old, 8, 28) end
  elseif state == SWEEP or state == LOG_SWEEP then
    if live and unseen then tombstone = (state == LOG_SWEEP and 'D' or 's') .. sub(old, 8, 28) end
  elseif state == ADOPT then
    local entry = sub(record, 23)
    if not old or sub(old, 1, 6) == '------' then -- no sync has that number
      new = (old or '------R' .. sub(record, 2, 22)) .. entry
    elseif entry ~= '' and not find('\n' .. sub(old, 29), '\n' .. entry, 1, true) then
      call('ZREM', index, sub(entry, 1, -2))
    end
  elseif state == CHECK and live and call('EXISTS', key) == 0 then
    damaged, tombstone = true, 's' .. sub(old, 8, 28)
  elseif live and not again then
    for entry in string.gmatch(sub(old, 29), '[^\n]+') do
      if not call('ZSCORE', index, entry) then damaged, new, reindex = true, old, true end
    end
  end

  if tombstone then
    call('DEL', key)
    new, reindex, buried = sync .. tombstone, live, buried or {}
    buried[#buried + 1] = id
  end
  if new then
    records[id] = (lifetime >= 0 or not tombstone) and new
    changed[changes + 1], changed[changes + 2], changes = id, new, changes + 2
  end

  if reindex then
    if again and additions > 0 then -- removals go first, and so would miss what this call has yet to add
      if removed then send('ZREM', index, removed, #removed) end
      send('ZADD', index, added, additions)
      additions, removed = 0, nil
    end
    local from = 29
    while live and from < #old do
      local to = find(old, '\n', from, true)
      local entry = sub(old, from, to - 1)
      if from > 29 and byte(new, from - 1) ~= 10 or sub(new, from, to) ~= entry .. '\n' then
        removed = removed or {}
        removed[#removed + 1] = entry
      end
      from = to + 1
    end
    from, added = 29, added or {}
    while from < #new do
      local to = find(new, '\n', from, true)
      added[additions + 1], added[additions + 2], additions, from = '0', sub(new, from, to - 1), additions + 2, to + 1
    end
  end
  at = at + 1
end

send('HSET', ledger, changed, changes)
if removed then send('ZREM', index, removed, #removed) end
if added then send('ZADD', index, added, additions) end

if buried and lifetime < 0 then
  for _, id in ipairs(buried) do
    if not records[id] then call('HDEL', ledger, id) end
  end
end

-- Each deletion clears up to two expired tombstones, so they never pile up.
if buried and lifetime > 0 then
  local clock = call('TIME')
  local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
  for _, id in ipairs(buried) do call('ZADD', graves, string.format('%d', now), id) end
  for _, id in ipairs(call('ZRANGEBYSCORE', graves, 0, string.format('%d', now - lifetime), 'LIMIT', 0, 2 * #buried)) do
    local was = byte(call('HGET', ledger, id) or '', 7)
    if was ~= PUT and was ~= LOG_PUT and was ~= REUSED then call('HDEL', ledger, id) end
    call('ZREM', graves, id)
  end
end

if damaged then -- the partition now looks lost to this feed and to any other
  call('HDEL', ledger, '~owner', '~step')
  return 0
end
return 1
