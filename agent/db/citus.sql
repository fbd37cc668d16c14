-- name: has_citus
SELECT /* orderstorm */ pg_catalog.to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL

-- name: is_worker
SELECT /* orderstorm */ groupid <> 0 FROM pg_catalog.pg_dist_local_group
