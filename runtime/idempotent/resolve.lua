-- Ends each request whose outcome is unknown. Keys, arguments and reply are those of record.lua.
return each(function(key, record, change)
  change.args = record.args
  return record.owner == change.token or record.state == 'unknown' and save(key, change)
end)
