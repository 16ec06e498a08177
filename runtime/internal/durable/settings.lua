-- Reads the settings that decide whether data survives. It is a script so that
-- a sharded client sends it to the master that has the key.
-- KEYS:  any key on the node; it is not touched
-- Reply: aof_enabled, maxmemory, maxmemory_policy, each "" if INFO lacks it; or
--        one element, the reason why INFO was refused
local text = ''
for _, section in ipairs({'persistence', 'memory'}) do
  local info = redis.pcall('INFO', section)
  if type(info) ~= 'string' then
    return {type(info) == 'table' and info.err or 'no answer'}
  end
  text = text .. info
end
local function field(name)
  return string.match(text, '\n' .. name .. ':([^\r\n]*)') or ''
end
return {field('aof_enabled'), field('maxmemory'), field('maxmemory_policy')}
