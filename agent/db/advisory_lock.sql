-- $1 stands for the schema and $2 for the thing locked.

-- name: try_exclusive
SELECT pg_try_advisory_xact_lock($1, $2)

-- name: try_shared
SELECT pg_try_advisory_xact_lock_shared($1, $2)

-- name: holders
SELECT pid
FROM pg_catalog.pg_locks
WHERE locktype = 'advisory' AND granted AND pid <> pg_backend_pid()
  AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
  AND classid = $1::oid AND objid = $2::oid AND objsubid = 2

-- name: sees_copy_progress
-- The view came with PostgreSQL 14, and an administrator may withhold it.
SELECT has_table_privilege(to_regclass('pg_catalog.pg_stat_progress_copy'), 'SELECT') IS TRUE

-- name: progress
SELECT pid, wait_event, state_change, coalesce(bytes_processed, 0) AS bytes
FROM pg_catalog.pg_stat_activity LEFT JOIN pg_catalog.pg_stat_progress_copy USING (pid)

-- name: progress_without_copy
-- A COPY that is being fed looks like one that is not, so it gets the hour that a load allows it.
SELECT pid, wait_event, state_change, 0 AS bytes
FROM pg_catalog.pg_stat_activity
WHERE state <> 'active' OR state_change < clock_timestamp() - interval '1 hour'

-- name: observe
-- Over `holders` and `progress`. The second column changes whenever a holder hears from its client,
-- and is null unless all of them are waiting to.
SELECT min(pid),
       CASE WHEN bool_and(wait_event IS NOT DISTINCT FROM 'ClientRead') THEN
           sum(pid + extract(epoch FROM state_change)::numeric + bytes)::text
       END
FROM holders LEFT JOIN progress USING (pid)

-- name: disconnect
-- Over `holders`. $3 is the lowest of those observed.
SELECT pg_terminate_backend(pid) FROM holders WHERE (SELECT min(pid) FROM holders) = $3
