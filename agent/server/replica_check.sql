-- name: session
SELECT pg_catalog.current_database()::text

-- name: system
SELECT system_identifier FROM pg_catalog.pg_control_system()

-- name: primary_history
-- The WAL position is read before the clock, so any commit with a later time lies beyond that
-- position.
SELECT pg_catalog.pg_current_wal_flush_lsn() - '0/0', pg_catalog.clock_timestamp(),
       ('x' || left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_flush_lsn()), 8))
           ::bit(32)::bigint,
       EXISTS (SELECT FROM pg_catalog.pg_stat_replication)

-- name: standby_history
-- This returns the same columns for a standby. The time of the last replayed commit is read before
-- the position, so the position includes that commit.
SELECT pg_catalog.pg_last_wal_replay_lsn() - '0/0', committed_at,
       (SELECT min_recovery_end_timeline FROM pg_catalog.pg_control_recovery()),
       EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver)
FROM pg_catalog.pg_last_xact_replay_timestamp() AS committed_at
