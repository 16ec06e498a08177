-- Replaces the numbers in a script's reply that Redis would cut to an integer by their digits.
local function keep_fractions(reply)
  if type(reply) == 'number' and (reply ~= math.floor(reply) or math.abs(reply) > 2 ^ 53) then
    return string.format('%.17g', reply)
  end
  if type(reply) == 'table' then
    for i, item in ipairs(reply) do
      reply[i] = keep_fractions(item)
    end
  end
  return reply
end
