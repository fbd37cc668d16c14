-- name: set
-- $1 is the process ID that was announced at login. If the real one differs, we are behind a
-- pooler, and must not change the shared session. $2 is the connection's `options`.
-- A value that was set for the role, the database or the connection is left alone. pg_settings
-- would show that more directly, but a role may be denied access to it.
SELECT /* orderstorm */ set_config(name, wanted, false)
FROM (VALUES ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'),
             ('tcp_keepalives_count', '3'), ('tcp_user_timeout', '25000')) AS w (name, wanted)
WHERE pg_backend_pid() = $1 AND current_setting(name, true) IS NOT NULL
  AND strpos(translate(lower($2), '-', '_'), name || '=') = 0
  AND NOT EXISTS (
      SELECT FROM pg_catalog.pg_db_role_setting, unnest(setconfig) AS chosen
      WHERE split_part(chosen, '=', 1) = name AND (setrole <> 0 OR setdatabase <> 0)
        AND setrole IN (0, quote_ident(session_user)::regrole::oid)
        AND setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database
                                WHERE datname = current_database())))
