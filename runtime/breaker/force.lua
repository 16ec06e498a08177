-- Moves the state by hand. It follows state.lua.
--
-- ARGV[5]  "open" or "closed"
-- ARGV[6]  for how long
move(ARGV[5] == 'open', tonumber(ARGV[6]))
return reply()
