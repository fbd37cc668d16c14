-- $1 is always the schema's name.

-- name: survey
-- Lists the relations that have one of the names in $2, and whether each is ours. A table is ours
-- if it has the comment $3, and an index is ours if its table is.
SELECT relname, obj_description(coalesce(indrelid, c.oid), 'pg_class') IS NOT DISTINCT FROM $3,
       format('%I.%I', nspname, relname)
FROM pg_catalog.pg_class AS c
JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
LEFT JOIN pg_catalog.pg_index ON indexrelid = c.oid
WHERE nspname = $1::name AND relname = ANY ($2::name[])

-- name: schema_exists
SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = $1::name

-- name: index_exists
-- Looks on table $2 for the primary key if $4 is true, and otherwise for the index named $3.
SELECT 1
FROM pg_catalog.pg_index
JOIN pg_catalog.pg_class AS i ON i.oid = indexrelid
WHERE indrelid = format('%I.%I', $1, $2)::regclass
  AND CASE WHEN $4 THEN indisprimary ELSE i.relname = $3::name END

-- name: constraint_exists
SELECT 1
FROM pg_catalog.pg_constraint
WHERE conrelid = format('%I.%I', $1, $2)::regclass AND conname = $3::name

-- name: relations
-- The tables named in $2, and their partitions.
WITH named AS (SELECT format('%I.%I', $1, name)::regclass::oid AS id FROM unnest($2) AS name)
SELECT id FROM named
UNION ALL
SELECT inhrelid FROM pg_catalog.pg_inherits JOIN named ON inhparent = id

-- name: size
-- The total size of the tables and their indexes. This runs with the query `relations` as a CTE.
SELECT sum(pg_total_relation_size(id)) FROM relations

-- name: size_with_shards
-- The total size on Citus, where every node's copy of a reference table is counted.
SELECT sum(CASE WHEN logicalrelid IS NULL THEN pg_total_relation_size(id)
                ELSE pg_catalog.citus_total_relation_size(id) END)
FROM relations LEFT JOIN pg_catalog.pg_dist_partition ON logicalrelid = id
WHERE (SELECT relkind FROM pg_catalog.pg_class WHERE oid = id) <> 'p'
