-- The columns of each index that makes the rows of table $1 unique at every moment.
SELECT array(
    SELECT attname::text FROM pg_attribute
    WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
)
FROM pg_index
WHERE indrelid = $1 AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL
