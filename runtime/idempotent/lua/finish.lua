-- Records how each call ended. Keys, arguments and reply are those of record.lua.
return each(function(key, record, change)
  if record.owner == change.token then
    return record.running and save(key, change)
  end
  -- Redis lost the record, or has yet to get the claim of a call that withdraws,
  -- or a call that was given up for dead and resolved as failed has ended after all.
  return (record == NONE or record.state == 'failed' and record.args == change.args) and save(key, change)
end)
