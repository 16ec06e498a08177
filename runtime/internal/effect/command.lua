-- Runs one command.
-- KEYS[1]: its key or channel, which only picks the server. ARGV: the command. Replies nil.
redis.call(unpack(ARGV))
