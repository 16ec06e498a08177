-- Lets the script that follows run once, however often it is sent.
-- Last key: the receipt of one sender. Last argument: the number of that sender's write.
-- Both are taken off KEYS and ARGV. A repeat replies nil.
do
  local receipt, number = table.remove(KEYS), table.remove(ARGV)
  if tonumber(redis.call('GET', receipt) or '0') >= tonumber(number) then
    return nil
  end
  -- Twice as long as a write is retried.
  redis.call('SET', receipt, number, 'EX', 600)
end
