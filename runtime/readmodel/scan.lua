-- Lists keys on the master that has a key. A client would send SCAN to any node.
--
-- KEYS[1]  a key of that master
-- ARGV     the arguments of SCAN
-- Reply    that of SCAN, which is empty for a user whom the ACL denies it
local page = redis.pcall('SCAN', unpack(ARGV))
return page.err and {'0', {}} or page
