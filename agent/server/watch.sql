-- name: limits
SELECT /* orderstorm watcher */ pg_catalog.set_config('lock_timeout', '100ms', true),
       set_config('jit', 'off', true)

-- name: identity
SELECT /* orderstorm watcher */ host(inet_server_addr()) || ':' || inet_server_port(),
       pg_catalog.current_setting('cluster_name'), pg_postmaster_start_time(), pg_is_in_recovery(),
       current_setting('port') || '/' ||
       CASE WHEN pg_is_in_recovery() THEN '' ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END,
       current_user::text, current_database()::text

-- name: sessions
-- The function plans faster than its view. The state is null for sessions that the role may not see.
SELECT /* orderstorm watcher */ coalesce(wait_event_type, 'CPU'), coalesce(wait_event, ''),
       count(*), bool_or(wait_event_type = 'Lock' AND state_change < now() - interval '20 ms')
FROM pg_catalog.pg_stat_get_activity(NULL)
WHERE datid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
  AND state NOT IN ('idle', 'disabled', 'starting')
  AND backend_type IN ('client backend', 'parallel worker')
  AND query NOT LIKE 'SELECT /* orderstorm watcher */%'
GROUP BY 1, 2

-- name: session_count
SELECT /* orderstorm watcher */ count(*) FROM pg_catalog.pg_stat_get_activity(NULL)
WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND application_name NOT LIKE 'citus_internal%'
  AND coalesce(backend_type, 'client backend') = 'client backend'

-- name: blockers
-- Follows the queue from a few of the run's waiters, to the last session in it that is not the
-- run's. Process 0 is a prepared transaction.
SELECT /* orderstorm watcher */ * FROM (
    WITH RECURSIVE sessions AS MATERIALIZED (
        SELECT pid, coalesce(nullif(application_name, ''), backend_type, '') AS name, state_change,
               wait_event_type = 'Lock' AS waits,
               coalesce(usesysid = (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = session_user)
                        AND (application_name = current_setting('application_name')
                             OR application_name LIKE 'citus_internal%'), false) AS ours
        FROM pg_catalog.pg_stat_get_activity(NULL)
        WHERE datid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
        UNION ALL
        SELECT 0, 'prepared transaction', NULL, false, false
        WHERE current_setting('max_prepared_transactions') <> '0'
    ), chains AS (
        (SELECT pid AS origin, 0 AS depth, pid, name, waits, ours FROM sessions
         WHERE ours AND waits AND EXISTS (SELECT FROM sessions WHERE NOT ours)
         ORDER BY state_change LIMIT 3)
        UNION ALL
        SELECT origin, depth + 1, ahead.*
        FROM chains, LATERAL (
            SELECT s.pid, s.name, s.waits, s.ours
            FROM unnest(pg_catalog.pg_blocking_pids(chains.pid)) AS b (pid) JOIN sessions s USING (pid)
            ORDER BY s.ours, s.state_change LIMIT 1) AS ahead
        WHERE chains.waits AND depth < 8
    )
    SELECT pid, name, greatest(1, count(*) * (SELECT count(*) FROM sessions WHERE ours AND waits)
                                  / (SELECT count(*) FROM chains WHERE depth = 0))
    FROM (SELECT DISTINCT ON (origin) pid, name FROM chains WHERE NOT ours
          ORDER BY origin, depth DESC) AS heads
    GROUP BY pid, name) AS blockers

-- name: oldest_snapshot
SELECT /* orderstorm watcher */ * FROM (
    SELECT pid, coalesce(nullif(application_name, ''), backend_type, ''),
           greatest(age(backend_xid), age(backend_xmin)), extract(epoch FROM now() - xact_start)
    FROM pg_catalog.pg_stat_get_activity(NULL)
    WHERE (datid IS NULL OR backend_xid IS NOT NULL
           OR datid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))
      AND pid NOT IN (SELECT pid FROM pg_catalog.pg_stat_get_progress_info('VACUUM'))
      AND (pg_get_userbyid(usesysid) = session_user
           AND (application_name = current_setting('application_name')
                OR application_name LIKE 'citus_internal%')) IS NOT TRUE
    UNION ALL
    SELECT 0, 'prepared transaction', age(transaction), extract(epoch FROM now() - prepared)
    FROM pg_catalog.pg_prepared_xact()
    UNION ALL
    SELECT 0, slot_name::text, age(xmin), NULL FROM pg_catalog.pg_get_replication_slots()
) AS holders (pid, name, age, seconds)
WHERE age > 0
ORDER BY age DESC, seconds DESC NULLS LAST
LIMIT 1

-- name: tables
-- Sizes are the planner's, since measuring a table would lock it.
SELECT /* orderstorm watcher */ relnamespace::regnamespace || '.' || quote_ident(relname),
       relpages * current_setting('block_size')::bigint, pg_stat_get_live_tuples(oid),
       pg_stat_get_dead_tuples(oid), pg_stat_get_numscans(oid), pg_stat_get_tuples_returned(oid),
       pg_stat_get_tuples_fetched(oid) + (SELECT coalesce(sum(pg_stat_get_tuples_fetched(indexrelid)), 0)
                                          FROM pg_catalog.pg_index WHERE indrelid = largest.oid),
       pg_stat_get_autovacuum_count(oid)
FROM (SELECT oid, relnamespace, relname, relpages FROM pg_catalog.pg_class
      WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND oid >= 16384
      ORDER BY relpages DESC, oid LIMIT 16) AS largest

-- name: io
SELECT /* orderstorm watcher */
       sum(write_bytes) FILTER (WHERE backend_type = 'client backend') / current_setting('block_size')::int,
       sum(evictions)
FROM pg_catalog.pg_stat_io WHERE object = 'relation'

-- name: io_before_18
SELECT /* orderstorm watcher */ sum(writes) FILTER (WHERE backend_type = 'client backend'),
       sum(evictions)
FROM pg_catalog.pg_stat_io WHERE object = 'relation'

-- name: full_page_images
SELECT /* orderstorm watcher */ wal_fpi FROM pg_catalog.pg_stat_wal
