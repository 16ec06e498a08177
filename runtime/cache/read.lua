-- MGET on the master, for a Cluster client that would send MGET to a replica.
--
-- KEYS   entries and tags
-- Reply  their values
return redis.call('MGET', unpack(KEYS))
