-- name: holders
-- $1 is the schema, $2 the tables, and $3 what we want to do: 0 read, 1 write, 2 drop.
-- Row locks do not appear in pg_locks, so a session that has written counts as a blocker if it is
-- waiting for its client, or if we may not see its state. Autovacuum is ignored because it gives
-- way by itself, and other loads are ignored because advisory locks keep them apart.
WITH locks AS (SELECT * FROM pg_catalog.pg_locks WHERE granted)
SELECT held.virtualtransaction, held.pid, min(relname::text),
       concat_ws(', ', 'user ' || usename, nullif(application_name, ''),
                 'from ' || host(client_addr), state,
                 'begun ' || round(extract(epoch FROM clock_timestamp() - xact_start)) || ' s ago')
FROM locks AS held
JOIN pg_catalog.pg_class ON pg_class.oid = relation
JOIN pg_catalog.pg_namespace ON pg_namespace.oid = relnamespace
LEFT JOIN pg_catalog.pg_stat_activity USING (pid)
WHERE database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
  AND nspname = $1 AND relname::text = ANY ($2) AND pid IS DISTINCT FROM pg_backend_pid()
  AND (pid IS NULL OR usesysid IS NOT NULL)
  AND NOT EXISTS (SELECT FROM locks WHERE locks.pid = held.pid AND locktype = 'advisory'
                                      AND application_name ~ '^orderstorm')
  AND CASE WHEN $3 = 2 OR mode = 'AccessExclusiveLock' THEN true
           WHEN $3 = 0 OR mode IN ('AccessShareLock', 'ShareUpdateExclusiveLock') THEN false
           WHEN mode LIKE 'Row%' THEN state IS NULL OR wait_event = 'ClientRead'
           ELSE true END
GROUP BY held.virtualtransaction, held.pid, usename, application_name, client_addr, state, xact_start
ORDER BY xact_start, held.virtualtransaction
LIMIT 1

-- name: may_look
-- Some sites revoke access to these, and a permission error would abort the caller's transaction.
SELECT has_table_privilege('pg_catalog.pg_locks', 'SELECT')
   AND has_table_privilege('pg_catalog.pg_stat_activity', 'SELECT')
   AND has_function_privilege('pg_catalog.pg_lock_status()', 'EXECUTE')
   AND has_function_privilege('pg_catalog.pg_stat_get_activity(integer)', 'EXECUTE')
