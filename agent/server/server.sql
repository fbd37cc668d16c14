-- name: version
SELECT /* orderstorm */ pg_catalog.version() LIMIT 1

-- name: changed_settings
-- Any text setting can hold a secret (archive_command, primary_conninfo, an extension's key), so
-- only those known to be harmless are ever read.
-- $1 names the settings that a study sets, whose values the user already knows. One that belongs to
-- an extension may not be in pg_settings yet.
SELECT /* orderstorm */ name, pg_catalog.current_setting(name)
FROM (
    SELECT name
    FROM pg_catalog.pg_settings
    WHERE source NOT IN ('default', 'override', 'session')
      AND setting IS DISTINCT FROM boot_val
      AND (vartype <> 'string'
           OR name IN ('shared_preload_libraries', 'synchronous_standby_names',
                       'default_tablespace', 'temp_tablespaces', 'default_table_access_method',
                       'wal_consistency_checking', 'debug_io_direct'))
    UNION
    SELECT coalesce(name, lower(given))
    FROM unnest($1) AS given
    LEFT JOIN pg_catalog.pg_settings ON lower(name) = lower(given)
    WHERE pg_catalog.current_setting(given, true) IS NOT NULL
) AS shown
WHERE name !~* '\..*(pass|secret|key|token)'
ORDER BY name COLLATE "C"

-- name: other_settings
-- These are the settings that nobody changed. Their defaults can still differ between versions,
-- builds and machines. Text settings are left out.
SELECT /* orderstorm */ name, pg_catalog.current_setting(name)
FROM pg_catalog.pg_settings
WHERE (source IN ('default', 'override') OR source <> 'session' AND setting = boot_val)
  AND vartype <> 'string' AND name !~* '\..*(pass|secret|key|token)'
  AND name !~ '^(server_version_num|transaction_(isolation|read_only|deferrable)|tcp_.*)$'
ORDER BY name COLLATE "C"

-- name: tables
-- This reads the catalogs directly, because functions such as pg_get_indexdef wait for locks on the
-- tables.
WITH /* orderstorm */ described AS (
    SELECT n.nspname || '.' || c.relname AS name, indexes.names AS indexes,
           concat(c.relkind, c.relpersistence, c.reloptions, indexes.definitions, (
               SELECT string_agg(concat_ws(' ', attname, typname, atttypmod, attnotnull), ','
                                 ORDER BY attnum)
               FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
               WHERE attrelid = c.oid AND attnum > 0)) AS definition,
           row_number() OVER (ORDER BY n.nspname, c.relname) AS place
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN (
        SELECT indrelid, string_agg(relname, ', ' ORDER BY relname) AS names,
               string_agg(concat_ws(' ', relname, amname, indkey, indnkeyatts, indoption,
                                    indisunique, indisvalid, indexprs IS NULL, indpred IS NULL,
                                    reloptions), ',' ORDER BY relname) AS definitions
        FROM pg_catalog.pg_index
        JOIN pg_catalog.pg_class i ON i.oid = indexrelid
        LEFT JOIN pg_catalog.pg_am am ON am.oid = i.relam
        GROUP BY indrelid
    ) AS indexes ON indrelid = c.oid
    WHERE c.relkind IN ('r', 'p', 'm') AND n.nspname !~ '^(pg_|information_schema$)'
), digested AS (
    SELECT CASE WHEN place <= 100 THEN name ELSE '(the other tables)' END AS name,
           min(place) AS place, count(*) AS count, left(min(indexes), 200) AS indexes,
           left(encode(pg_catalog.sha256(pg_catalog.textsend(
               string_agg(name || definition, ';' ORDER BY place))), 'hex'), 8) AS digest
    FROM described
    GROUP BY 1
)
SELECT name, CASE WHEN place > 100 THEN count || ' tables'
                  ELSE coalesce('indexed by ' || indexes, 'no index') END
             || ' (digest ' || digest || ')'
FROM digested
UNION ALL
SELECT '(number of tables)', count(*)::text FROM described
ORDER BY 1

-- name: durability
SELECT /* orderstorm */ name, setting
FROM pg_catalog.pg_settings
WHERE name IN ('fsync', 'full_page_writes', 'synchronous_commit', 'synchronous_standby_names',
               'wal_level', 'wal_sync_method')
ORDER BY name COLLATE "C"

-- name: spare_connections
-- An ordinary role cannot see the backend_type of other roles' sessions. So client sessions are
-- recognised by having both a database and a user.
WITH /* orderstorm */ others AS (
    SELECT datid, usesysid
    FROM pg_catalog.pg_stat_activity
    WHERE pid <> pg_catalog.pg_backend_pid()
      AND datid IS NOT NULL AND usesysid IS NOT NULL
      AND coalesce(backend_type, 'client backend') = 'client backend'
), me AS (
    SELECT oid, rolsuper, rolconnlimit FROM pg_catalog.pg_roles WHERE rolname = session_user
), reserved AS (
    SELECT coalesce(sum(setting::int), 0) AS slots
    FROM pg_catalog.pg_settings, me
    WHERE NOT rolsuper
      AND (name = 'superuser_reserved_connections'
           OR name = 'reserved_connections' AND NOT EXISTS (
               SELECT FROM pg_catalog.pg_roles r
               WHERE r.rolname = 'pg_use_reserved_connections'
                 AND pg_catalog.pg_has_role(me.oid, r.oid, 'USAGE')))
), limits (holder, connections, reserved_slots, used) AS ( -- holder is a ConnectionLimit.Holder
    SELECT 0, pg_catalog.current_setting('max_connections')::int, slots,
           (SELECT count(*) FROM others)
    FROM reserved
    UNION ALL
    SELECT 1, rolconnlimit, 0, (SELECT count(*) FROM others WHERE usesysid = me.oid)
    FROM me
    WHERE NOT rolsuper AND rolconnlimit >= 0
    UNION ALL
    SELECT 2, datconnlimit, 0, (SELECT count(*) FROM others WHERE datid = d.oid)
    FROM me, pg_catalog.pg_database d
    WHERE NOT rolsuper AND datconnlimit >= 0 AND datname = pg_catalog.current_database()
)
SELECT greatest(1, connections - reserved_slots - used), holder, connections, reserved_slots
FROM limits
ORDER BY 1, 2
LIMIT 1

-- name: wal
SELECT /* orderstorm watcher */
       CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
            ELSE pg_catalog.pg_current_wal_insert_lsn() END - '0/0'::pg_lsn

-- name: wal_records
SELECT /* orderstorm watcher */ wal_bytes, wal_fpi FROM pg_catalog.pg_stat_wal

-- name: wal_switching
SELECT /* orderstorm watcher */
       extract(epoch FROM pg_catalog.current_setting('archive_timeout')::interval)::int,
       pg_catalog.pg_size_bytes(pg_catalog.current_setting('wal_segment_size'))

-- name: checkpoints
SELECT /* orderstorm watcher */ num_timed, num_requested, buffers_written
FROM pg_catalog.pg_stat_checkpointer

-- name: checkpoints_before_17
SELECT /* orderstorm watcher */ checkpoints_timed, checkpoints_req, buffers_checkpoint
FROM pg_catalog.pg_stat_bgwriter

-- name: cache
SELECT /* orderstorm watcher */ blks_hit, blks_read, xact_commit + xact_rollback, temp_bytes
FROM pg_catalog.pg_stat_database
WHERE datname = pg_catalog.current_database() AND pg_catalog.current_setting('track_counts')::bool

-- name: tuning
SELECT /* orderstorm */ name, pg_catalog.current_setting(name)
FROM pg_catalog.pg_settings
WHERE name IN ('autovacuum', 'checkpoint_timeout', 'commit_delay', 'hot_standby_feedback',
               'max_wal_size', 'shared_buffers', 'synchronous_commit', 'synchronous_standby_names',
               'wal_buffers', 'wal_compression', 'work_mem')
ORDER BY name COLLATE "C"

-- name: lacks_pg_monitor
SELECT /* orderstorm */ NOT pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE')
