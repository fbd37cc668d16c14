-- name: has_citus
SELECT count(*) FROM pg_extension WHERE extname = 'citus'

-- name: citus_role
-- No row unless the warehouses are distributed; else 1 on a worker and 0 on the coordinator.
SELECT (groupid <> 0)::integer FROM pg_dist_partition, pg_dist_local_group
WHERE logicalrelid = to_regclass($${schema}.warehouse$$) AND partmethod = 'h'
