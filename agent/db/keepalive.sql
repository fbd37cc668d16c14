-- name: set
-- $1 the process named at login. Behind a pooler it is another, whose session is not ours to change.
-- $2 the connection's options.
-- What was chosen for the role, the database or the connection stands. A role may be denied
-- pg_settings, which would tell that more directly.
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
