-- Reads the state. Keys, arguments and reply are those of state.lua.
return reply()
