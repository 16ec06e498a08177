-- Reads each record. Keys, arguments and reply are those of record.lua.
return each(function() return false end)
