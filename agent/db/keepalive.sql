-- name: set
-- $1 the process named at login. Behind a pooler it is another, whose session is not ours to change.
-- What was chosen for the role, the database or the connection stands.
SELECT /* orderstorm */ set_config(name, wanted, false)
FROM pg_catalog.pg_settings
JOIN (VALUES ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'),
             ('tcp_keepalives_count', '3'), ('tcp_user_timeout', '25000')) AS w (name, wanted)
     USING (name)
WHERE pg_backend_pid() = $1 AND source NOT IN ('client', 'user', 'database', 'database user')
