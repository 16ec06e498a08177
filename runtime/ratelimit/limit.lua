-- The limit that take.lua and giveback.lua enforce. It travels with each call and
-- is never stored, so a changed limit applies at once.
--
-- ARGV[1]  permits per period
-- ARGV[2]  the period
-- ARGV[3]  the burst of a bucket
-- ARGV[4]  permits in a lease; 0 for none
-- ARGV[5]  how long a lease lives
--
-- An algorithm follows this file and defines the functions below. open comes first
-- for each key, and the others work on what it read. It takes a state that it
-- cannot read, or one from far in the future, for no state.
--
-- open(key, state, cost, depth)  returns the free permits
-- leasable(free)                 returns how many of them may be spent up to `life` from now
-- add(key, permits, leased)      returns the state that it stored, and a receipt
-- remove(key, permits, receipt)  undoes part of an add, and returns the state that it stored
-- retry(key, cost, depth)        returns the time until this cost is admitted
-- reset()                        returns the time until all permits are free
local count, period, burst, lease, life = ARGV[1] + 0, ARGV[2] + 0, ARGV[3] + 0, ARGV[4] + 0, ARGV[5] + 0
local call, format, match = redis.call, string.format, string.match
local floor, ceil, min, max = math.floor, math.ceil, math.min, math.max
local open, add, remove, retry, reset

local function leasable(free) return free end

-- Running totals wrap here, inside the 53 bits that are exact.
local WRAP = 2 ^ 52

local function millis(micros) return format('%d', floor(micros / 1000) + 2) end
