-- name: timeouts
-- Those in force: the SQLSTATE that each causes, its value, and the statement that lifts it.
SELECT code, name || ' is ' || current_setting(name),
       format('ALTER ROLE %I IN DATABASE %I SET %s = 0', session_user, current_database(), name)
FROM pg_catalog.pg_settings
JOIN (VALUES ('statement_timeout', '57014'), ('lock_timeout', '55P03'),
             ('transaction_timeout', '25P04')) AS timeouts (name, code) USING (name)
WHERE setting <> '0'
