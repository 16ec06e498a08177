-- Takes leases on entries. Follows marks.lua.
--
-- KEYS[1..f]   floors, made if they are missing
-- KEYS[f+i]    an entry
-- ARGV[1]      f
-- ARGV[2]      a lease's life in ms
-- ARGV[3]      random characters for new tokens
-- ARGV[3+i]    the lease's id (21 bytes), "k" to keep the present entry readable
--              or else "-", and the first bytes of a value that may be replaced
-- Reply        what each floor holds; for each entry "" if the lease is taken,
--              "j" if it replaced a key of another type, or else "=" and the
--              value that stands in its way; then the time in µs

local floors, life = tonumber(ARGV[1]), ARGV[2]
local deadline = digits(now + life)

local function claim(key, request)
  local id = sub(request, 1, 21)
  if call('SET', key, id .. deadline, 'PX', life, 'NX') then return '' end
  local value = get(key)
  local head = value:sub(1, 21)
  if head == id then return '' end
  if value ~= '' and head ~= request:sub(23) then return '=' .. value end

  local kept, ms = '', life
  if request:sub(22, 22) == 'k' then
    kept = value:sub(1, 2) == '~L' and value:sub(35) or value
    ms = digits(math.max(call('PTTL', key), tonumber(life)))
  end
  call('SET', key, id .. deadline .. kept, 'PX', ms)
  return value == '' and 'j' or ''
end

local replies = {}
for i = 1, floors do replies[i] = token(KEYS[i], ARGV[3], '60000') end
for i = floors + 1, #KEYS do replies[i] = claim(KEYS[i], ARGV[3 + i - floors]) end
replies[#KEYS + 1] = digits(micros)
return replies
