-- Marks each request as processing and renews its lease, if the call still owns it.
-- Keys, arguments and reply are those of record.lua.
return each(function(key, record, change)
  if record.owner == change.token and record.running then
    return save(key, change, record.state == change.state and record.since)
  end
end)
