-- name: lift_timeouts
-- $1: for this transaction only. Servers differ in which of these they have.
SELECT /* orderstorm */ set_config(name, '0', $1)
FROM pg_catalog.pg_settings
WHERE setting <> '0'
  AND name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout',
               'idle_in_transaction_session_timeout')

-- name: tune
-- Without the first, an index build outlives a killed load. Other systems may reject it.
SELECT set_config(name, wanted, true)
FROM pg_catalog.pg_settings
JOIN (VALUES ('client_connection_check_interval', '1s'), ('jit', 'off')) AS w (name, wanted)
     USING (name)
WHERE version() ILIKE '%linux%'
