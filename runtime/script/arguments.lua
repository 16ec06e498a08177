-- Functions that turn the words of ARGV into a script's parameters.
local taken = 0

local function next_word()
  taken = taken + 1
  return ARGV[taken]
end

local function next_list(count, convert)
  local list = {}
  for i = 1, count do
    list[i] = convert(next_word())
  end
  return list
end

local function to_bool(word)
  return word == '1'
end

local function to_float(word)
  if word == '+Inf' then return 1 / 0 end
  if word == '-Inf' then return -1 / 0 end
  return tonumber(word) or 0 / 0
end

local function to_table(word)
  if word == 'null' then return nil end
  return cjson.decode(word)
end
