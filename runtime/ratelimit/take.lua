-- Takes permits for runs of calls. The calls of a run have one key, cost and depth.
--
-- KEYS      the key of each run; one may come more than once
-- ARGV[6]   "1" for details
-- ARGV[7]   the number of instances
-- ARGV[8…]  index, calls, cost, depth: for each run but those of one call of cost 1 and full depth
-- Reply     with details: permits free, reset, receipt: for each run
--           then: index, calls admitted, permits leased, retry: for each run with a refusal or a lease
local states, written = call('MGET', unpack(KEYS)), {}
local detailed, reply = ARGV[6] == '1', {}
local size = detailed and 3 * #KEYS or 0
local at, described = 8, tonumber(ARGV[8])

-- Each call brings a block, so that many callers do not queue for one, but more than one block
-- comes only out of plenty. No instance leases more than its share of what is left.
local function spare(free, calls, cost)
  local block, room = lease - cost, leasable(free) - calls * cost
  return max(min(calls * block, max(block, floor(room / 8)), floor(room / ARGV[7])), 0)
end

for i = 1, #KEYS do
  local key, calls, cost, depth = KEYS[i], 1, 1, burst
  if i == described then
    calls, cost, depth = ARGV[at + 1] + 0, ARGV[at + 2] + 0, ARGV[at + 3] + 0
    at = at + 4
    described = tonumber(ARGV[at])
  end
  local free = open(key, written[key] or states[i], cost, depth)
  local admitted, leased, receipt = calls, 0, 0
  if free < calls * cost then
    admitted = max(floor(free / cost), 0)
  elseif lease > cost then
    leased = spare(free, calls, cost)
  end
  local permits = admitted * cost + leased
  if permits > 0 then written[key], receipt = add(key, permits, leased > 0) end
  if detailed then
    reply[3 * i - 2] = free - permits
    reply[3 * i - 1] = reset()
    reply[3 * i] = receipt
  end
  if admitted < calls or leased > 0 then
    reply[size + 1], reply[size + 2], reply[size + 3] = i, admitted, leased
    reply[size + 4] = admitted < calls and retry(key, cost, depth) or 0
    size = size + 4
  end
end
return reply
