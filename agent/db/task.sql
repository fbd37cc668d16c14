-- These go by current_setting, since a role may be denied pg_settings. It gives NULL for a setting
-- that the server lacks.

-- name: lift_timeouts
-- $1: for this transaction only.
SELECT /* orderstorm */ set_config(name, '0', $1)
FROM (VALUES ('statement_timeout'), ('lock_timeout'), ('transaction_timeout'),
             ('idle_in_transaction_session_timeout')) AS timeouts (name)
WHERE current_setting(name, true) <> '0'

-- name: tune
-- Without the first, an index build outlives a killed load. Other systems may reject it.
-- A parallel query keeps its hash tables in dynamic shared memory, of which a container has 64 MB.
-- The tasks already run side by side, on connections of their own.
SELECT set_config(name, wanted, true)
FROM (VALUES ('client_connection_check_interval', '1s', '%linux%'), ('jit', 'off', '%linux%'),
             ('max_parallel_workers_per_gather', '0', '%')) AS w (name, wanted, system)
WHERE version() ILIKE system AND current_setting(name, true) IS NOT NULL
