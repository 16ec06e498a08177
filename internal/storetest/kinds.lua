local sum = n.Seq + (limit or 1000)
for _, id in ipairs(ids) do
  sum = sum + id
end
return { sum, on and text .. n.Text or 'off', f / 2, names, wait * 2 }
