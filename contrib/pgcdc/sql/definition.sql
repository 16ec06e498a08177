-- A digest of the table named $1, of which $2 are the model's columns. It changes when the
-- table is replaced or rewritten, gains or loses a partition, or one of those columns is
-- replaced, retyped or has its enum's labels changed. None of that reaches the log.
SELECT encode(sha256(convert_to(concat_ws(';',
    (SELECT string_agg(concat_ws(' ', oid, relfilenode), ',' ORDER BY oid)
     FROM pg_class
     WHERE oid = to_regclass($1) OR oid IN (
         WITH RECURSIVE parts AS (
             SELECT to_regclass($1)::oid AS part
             UNION ALL
             SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = part
         )
         SELECT part FROM parts
     )),
    (SELECT string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod,
                array(SELECT enumlabel FROM pg_enum WHERE enumtypid = atttypid ORDER BY oid)), ',' ORDER BY attnum)
     FROM pg_attribute
     WHERE attrelid = to_regclass($1) AND attname = ANY ($2::text[]))
), 'UTF8')), 'hex')
