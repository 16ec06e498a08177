-- Claims each request that is new or has failed. Keys, arguments and reply are those of record.lua.
return each(function(key, record, change)
  if record.owner == change.token then
    -- It was sent twice, or it comes after its call has withdrawn.
    return record.running and save(key, change)
  end
  return (record == NONE or record.state == 'failed' and record.args == change.args) and save(key, change)
end)
