-- name: server
SELECT /* orderstorm */ pg_catalog.current_database()::text, pg_catalog.pg_postmaster_start_time(),
       pg_catalog.pg_is_in_recovery()

-- name: system
SELECT /* orderstorm */ system_identifier FROM pg_catalog.pg_control_system()
