-- A leaky bucket: the level is the queue, and a call starts when those before it have drained.

function open(_, state, cost, depth)
  drain(state)
  return level <= depth and floor(depth - level) + cost or 0
end

function retry(_, _, depth) return drainTime(level - depth) end

add = fill

-- Only the last in the queue can leave it, since the others have been told their turns.
function remove(key, permits, receipt)
  if level > 0 and serial + 0 == receipt then
    serial = (serial - permits) % WRAP
    return lower(key, permits, 0)
  end
end
