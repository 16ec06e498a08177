-- One counter for each period of the clock.
--
-- State    "<permits> <window>", where window is the time divided by the period
-- Receipt  the window
local current = floor(now / period)
local suffix, lifetime = format(' %d', current), millis((current + 1) * period - now)
local pattern = '^(%d+)' .. suffix .. '$'
local used, window

function open(_, state)
  used, window = state and match(state, pattern), current
  if state and not used then -- a clock that stepped back must not reopen the window
    used = match(state, format('^(%%d+) %d$', current + 1))
    window = used and current + 1 or current
  end
  used = (used or 0) + 0
  return count - used
end

function reset() return (window + 1) * period - now end

retry = reset

function add(key, permits)
  used = used + permits
  local state = window == current and format('%d', used) .. suffix or format('%d %d', used, window)
  call('PSETEX', key, window == current and lifetime or millis(reset()), state)
  return state, window
end

function remove(key, permits, receipt)
  if receipt == window and used > 0 then return (add(key, -min(permits, used))) end
end
