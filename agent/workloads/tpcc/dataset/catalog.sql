-- $1 is always the schema's name.

-- name: survey
-- The relations that have one of the names in $2. Ours carry the comment $3, as do the tables of
-- our indexes.
SELECT relname, obj_description(coalesce(indrelid, c.oid), 'pg_class') IS NOT DISTINCT FROM $3,
       format('%I.%I', nspname, relname)
FROM pg_catalog.pg_class AS c
JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
LEFT JOIN pg_catalog.pg_index ON indexrelid = c.oid
WHERE nspname = $1::name AND relname = ANY ($2::name[])

-- name: schema_exists
SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = $1::name

-- name: index_exists
-- On table $2: the primary key if $4, and otherwise the index $3.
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
-- Over `relations`, with their indexes.
SELECT sum(pg_total_relation_size(id)) FROM relations

-- name: size_with_shards
-- The same on Citus, where each node's copy of a reference table counts.
SELECT sum(CASE WHEN logicalrelid IS NULL THEN pg_total_relation_size(id)
                ELSE pg_catalog.citus_total_relation_size(id) END)
FROM relations LEFT JOIN pg_catalog.pg_dist_partition ON logicalrelid = id
WHERE (SELECT relkind FROM pg_catalog.pg_class WHERE oid = id) <> 'p'
