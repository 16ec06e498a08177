-- Table $1 and each of its partitions, with the columns that the log gives of an old row.
SELECT c.oid::regclass::text, array(
    SELECT attname::text FROM pg_attribute
    WHERE attrelid = c.oid AND attnum > 0 AND (c.relreplident = 'f' OR EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = c.oid AND indimmediate AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
          AND (c.relreplident = 'd' AND indisprimary OR c.relreplident = 'i' AND indisreplident)
    ))
)
FROM pg_class c
WHERE c.oid = $1 OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid::regclass))
