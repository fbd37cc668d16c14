-- These queries use current_setting, because a role may be denied access to pg_settings. It returns
-- NULL for a setting that the server lacks.

-- name: lift_timeouts
-- If $1 is true, the change lasts only for this transaction.
SELECT /* orderstorm */ set_config(name, '0', $1)
FROM (VALUES ('statement_timeout'), ('lock_timeout'), ('transaction_timeout'),
             ('idle_in_transaction_session_timeout')) AS timeouts (name)
WHERE current_setting(name, true) <> '0'

-- name: tune
-- client_connection_check_interval stops an index build when its load has been killed. Servers on
-- systems other than Linux may reject it.
-- Parallel query is turned off because it keeps its hash tables in dynamic shared memory, of which
-- a container has only 64 MB. Our tasks already run in parallel, on separate connections.
SELECT set_config(name, wanted, true)
FROM (VALUES ('client_connection_check_interval', '1s', '%linux%'), ('jit', 'off', '%linux%'),
             ('max_parallel_workers_per_gather', '0', '%')) AS w (name, wanted, system)
WHERE version() ILIKE system AND current_setting(name, true) IS NOT NULL
