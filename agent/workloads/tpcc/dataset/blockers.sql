-- name: holders
-- $1 schema, $2 tables, $3 what we mean to do: 0 read, 1 write, 2 drop.
-- Row locks do not show, so a writer counts if it waits for its client or may not be watched.
-- Autovacuum gives way by itself, and lock.sql deals with the sessions of another load.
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
-- Some sites revoke these, and a refusal would abort the caller's transaction.
SELECT has_table_privilege('pg_catalog.pg_locks', 'SELECT')
   AND has_table_privilege('pg_catalog.pg_stat_activity', 'SELECT')
   AND has_function_privilege('pg_catalog.pg_lock_status()', 'EXECUTE')
   AND has_function_privilege('pg_catalog.pg_stat_get_activity(integer)', 'EXECUTE')
