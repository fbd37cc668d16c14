-- Only for a database with Citus. $1 is always the schema's name, and $2 a table's.

-- name: is_distributed
-- Here $2 is an array of tables' names. A local table that is only registered with Citus has no
-- colocation group, and does not count.
SELECT 1
FROM unnest($2) AS name
JOIN pg_catalog.pg_dist_partition ON logicalrelid = to_regclass(format('%I.%I', $1, name))
WHERE colocationid <> 0

-- name: replicate
SELECT pg_catalog.create_reference_table(format('%I.%I', $1, $2)::regclass)

-- name: distribute
-- Distributes the table by the column $3. `warehouse` is distributed first and starts a new
-- colocation group, which the others join.
SELECT pg_catalog.create_distributed_table(
    format('%I.%I', $1, $2)::regclass, $3,
    colocate_with => CASE $2 WHEN 'warehouse' THEN 'none' ELSE format('%I.warehouse', $1) END)
