-- name: session
SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_database()::text,
       extract(epoch FROM pg_catalog.pg_postmaster_start_time())::text

-- name: system
SELECT system_identifier FROM pg_catalog.pg_control_system()

-- name: subscribes
-- Extensions such as pglogical have no subscription here, but an origin with a name of their own.
SELECT EXISTS (SELECT FROM pg_catalog.pg_subscription
               JOIN pg_catalog.pg_database ON pg_database.oid = subdbid
               WHERE datname = pg_catalog.current_database())
    OR EXISTS (SELECT FROM pg_catalog.pg_replication_origin WHERE roname !~ '^pg_')
