-- name: timeouts
-- For each timeout that is set, returns the SQLSTATE that it causes, its value, and the statement
-- that turns it off.
SELECT code, name || ' is ' || current_setting(name),
       format('ALTER ROLE %I IN DATABASE %I SET %s = 0', session_user, current_database(), name)
FROM (VALUES ('statement_timeout', '57014'), ('lock_timeout', '55P03'),
             ('transaction_timeout', '25P04')) AS timeouts (name, code)
WHERE current_setting(name, true) <> '0'
