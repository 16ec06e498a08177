-- What every script of a filter starts with. All take the same KEYS:
--   state    hash: bits, probes and run of the filter; builder, nextbits,
--            nextprobes, nextrun and began of a rebuild; rotated of the logs
--   bitmap   the filter
--   intents  sorted set: the open intents by their last sign of life, in
--            microseconds, and "end" at +inf, which shows that the set was not lost
--   recent, older  the hashes added lately
--   arrivals, upload  the two halves of the next bitmap, during a rebuild
-- Keys arrive as one string of 8-byte hashes.
local state, bitmap, intents, recent, older, arrivals, upload = unpack(KEYS)

local function clock()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local function whole(n) return string.format('%d', n) end

-- The two halves of the hash at position i. Stepping x as in hash.go gives the probes.
local function halves(hashes, i)
  local a, b, c, d, e, f, g, h = string.byte(hashes, i, i + 7)
  return ((a * 256 + b) * 256 + c) * 256 + d, ((e * 256 + f) * 256 + g) * 256 + h
end

-- A restart or a failover may have lost adds, and changes the run id.
local function run_id()
  local info = redis.pcall('INFO', 'server')
  return type(info) == 'string' and string.match(info, 'run_id:(%x+)') or ''
end
