-- name: limits
-- A session that switched roles at login may be unable to see the run's sessions, so this switches
-- back to the role that logged in.
SELECT /* orderstorm watcher */ pg_catalog.set_config('lock_timeout', '100ms', true),
       pg_catalog.set_config('jit', 'off', true),
       pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true),
       CASE WHEN NOT pg_catalog.pg_has_role(session_user, 'USAGE')
             AND NOT pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE')
            THEN pg_catalog.set_config('role', 'none', true) END

-- name: identity
SELECT /* orderstorm watcher */ host(inet_server_addr()) || ':' || inet_server_port(),
       pg_catalog.current_setting('cluster_name'), pg_postmaster_start_time(), pg_is_in_recovery(),
       current_setting('port'), current_user::text, current_database()::text

-- name: timeline
SELECT /* orderstorm watcher */ left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8)
WHERE NOT pg_catalog.pg_is_in_recovery()

-- name: activity
-- Each query that reads `activity` is appended to this text. The run's sessions are recognised by
-- their role and application_name, to which PgBouncer may have added " - " and the client's
-- address. It calls the function behind pg_stat_activity, which is faster to plan than the view.
-- `state` is null for sessions that the role may not see.
WITH /* orderstorm watcher */ RECURSIVE activity AS (
    SELECT *, coalesce(nullif(application_name, ''), backend_type, '') AS name,
           datid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()) AS here,
           coalesce(usesysid = (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = session_user)
                    AND (split_part(application_name, ' - ', 1)
                             = split_part(current_setting('application_name'), ' - ', 1)
                         OR application_name LIKE 'citus_internal%'), false) AS ours
    FROM pg_catalog.pg_stat_get_activity(NULL)
)

-- name: sessions
-- The watcher's own session gives a row with a null type. If that row is missing, the role cannot
-- see what sessions are doing.
SELECT CASE WHEN pid <> pg_backend_pid() THEN coalesce(wait_event_type, 'CPU') END,
       coalesce(wait_event, ''), count(*), count(*) FILTER (WHERE NOT ours),
       bool_or(ours AND wait_event_type = 'Lock' AND state_change < now() - interval '20 ms')
FROM activity
WHERE here AND state NOT IN ('idle', 'disabled', 'starting')
  AND backend_type IN ('client backend', 'parallel worker')
  AND (pid = pg_backend_pid() OR left(query, 40) NOT LIKE '%/* orderstorm watcher */%')
GROUP BY 1, 2
ORDER BY 1 NULLS FIRST

-- name: session_count
SELECT count(*), count(*) FILTER (WHERE ours) FROM activity
WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND application_name NOT LIKE 'citus_internal%'
  AND coalesce(backend_type, 'client backend') = 'client backend'

-- name: blockers
-- Follows the chain of lock waits from a few of the run's waiting sessions, to the last session in
-- the chain that is not one of the run's. Process ID 0 stands for a prepared transaction.
, sessions AS (
    SELECT pid, name, state_change, wait_event_type = 'Lock' AS waits, ours FROM activity WHERE here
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
GROUP BY pid, name

-- name: oldest_snapshot
SELECT * FROM (
    SELECT pid, name, greatest(age(backend_xid), age(backend_xmin)),
           extract(epoch FROM now() - xact_start)
    FROM activity
    WHERE NOT ours AND (here OR datid IS NULL OR backend_xid IS NOT NULL)
      AND pid NOT IN (SELECT pid FROM pg_catalog.pg_stat_get_progress_info('VACUUM'))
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
-- The sizes are the planner's estimates, because measuring a table's real size would lock it.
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
