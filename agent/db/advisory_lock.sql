-- In these queries, $1 is a hash of the schema's name and $2 identifies what is locked.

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
-- Without that view, a COPY that is receiving data looks the same as one whose client is silent. So
-- an active session is listed only after the hour that a load allows for a COPY.
SELECT pid, wait_event, state_change, 0 AS bytes
FROM pg_catalog.pg_stat_activity
WHERE state <> 'active' OR state_change < clock_timestamp() - interval '1 hour'

-- name: observe
-- This runs with the queries `holders` and `progress` as CTEs. The second column is null unless
-- every holder of the lock is waiting for its client, and it changes whenever one hears from its
-- client.
SELECT min(pid),
       CASE WHEN bool_and(wait_event IS NOT DISTINCT FROM 'ClientRead') THEN
           sum(pid + extract(epoch FROM state_change)::numeric + bytes)::text
       END
FROM holders LEFT JOIN progress USING (pid)

-- name: disconnect
-- This runs with `holders` as a CTE. It terminates them only if their lowest process ID is still
-- $3.
SELECT pg_terminate_backend(pid) FROM holders WHERE (SELECT min(pid) FROM holders) = $3
