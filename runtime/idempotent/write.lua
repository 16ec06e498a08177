-- Claims each request, or records how its call ended. Keys, arguments and reply are those of record.lua.
return each(function(key, record, change)
  if record.owner == change.token then
    -- A claim that was sent twice, or that comes after its call has withdrawn, does not undo the end.
    return record.running and save(key, change)
  end
  -- A claim takes a request that is new or has failed. So does an end: Redis lost the record, or has yet to get
  -- the claim of a call that withdraws, or a call that was given up for dead and resolved as failed has ended after all.
  return (record == NONE or record.state == 'failed' and record.args == change.args) and save(key, change)
end)
