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

-- name: observe
-- Over `holders`. The second column changes whenever a holder hears from its client, and is null
-- unless all of them are waiting to.
SELECT min(pid),
       CASE WHEN bool_and(wait_event IS NOT DISTINCT FROM 'ClientRead') THEN
           sum(pid + extract(epoch FROM state_change)::numeric + coalesce(bytes_processed, 0))::text
       END
FROM holders
LEFT JOIN pg_catalog.pg_stat_activity USING (pid)
LEFT JOIN pg_catalog.pg_stat_progress_copy USING (pid)

-- name: disconnect
-- Over `holders`. $3 is the lowest of those observed.
SELECT pg_terminate_backend(pid) FROM holders WHERE (SELECT min(pid) FROM holders) = $3
