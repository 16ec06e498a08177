-- The columns of table $1: name, generated, array, and the name and category of the
-- type or, for an array, of its elements. A domain counts as the type beneath it.
WITH RECURSIVE typed AS (
    SELECT attnum, attname, attgenerated <> '' AS generated, false AS in_array, atttypid AS type, 0 AS depth
    FROM pg_attribute
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, attname, generated, in_array OR t.typtype <> 'd',
           CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END, depth + 1
    FROM typed JOIN pg_type t ON t.oid = typed.type
    WHERE t.typtype = 'd' OR t.typcategory = 'A'
)
SELECT DISTINCT ON (attnum) attname::text, generated, in_array, t.typname::text, t.typcategory::text
FROM typed JOIN pg_type t ON t.oid = typed.type
ORDER BY attnum, depth DESC
