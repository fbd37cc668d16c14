-- Positions in the write-ahead log, as bytes from its start.

-- name: primary
SELECT /* orderstorm */ pg_current_wal_flush_lsn() - '0/0', pg_current_wal_insert_lsn() - '0/0',
    current_setting('wal_block_size')::int, pg_size_bytes(current_setting('wal_segment_size')),
    current_setting('synchronous_commit') = 'off',
    extract(epoch FROM current_setting('wal_writer_delay')::interval),
    ('x' || left(pg_walfile_name(pg_current_wal_flush_lsn()), 8))::bit(32)::bigint

-- A function or trigger may turn synchronous_commit off for one transaction, which no other
-- session can see.
-- name: lazy_functions
SELECT /* orderstorm */ EXISTS (
    SELECT FROM pg_proc
    WHERE prosrc ILIKE '%synchronous\_commit%' OR proconfig::text ILIKE '%synchronous\_commit%')

-- name: replica
SELECT pg_last_wal_replay_lsn() - '0/0'
