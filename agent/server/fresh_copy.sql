-- name: original
-- Since PostgreSQL 15, members of the role pg_checkpoint may run CHECKPOINT too.
SELECT datname::text, pg_catalog.pg_backend_pid(), pg_catalog.pg_is_in_recovery(),
       rolsuper OR rolcreatedb,
       datistemplate OR pg_catalog.pg_has_role(datdba, 'USAGE'),
       rolsuper OR EXISTS (SELECT FROM pg_catalog.pg_roles r
                           WHERE r.rolname = 'pg_checkpoint'
                             AND pg_catalog.pg_has_role(r.oid, 'USAGE')),
       pg_catalog.quote_ident(rolname), pg_catalog.quote_ident(datname)
FROM pg_catalog.pg_database, pg_catalog.pg_roles
WHERE datname = pg_catalog.current_database() AND rolname = current_user

-- name: privileged_settings
-- Lists the settings of the database, and of this role in it, that need a special privilege to be
-- set on the copy.
SELECT split_part(item, '=', 1)
FROM pg_catalog.pg_db_role_setting
JOIN pg_catalog.pg_database d ON d.oid = setdatabase AND datname = pg_catalog.current_database()
JOIN pg_catalog.pg_roles r ON setrole IN (0, r.oid) AND rolname = session_user AND NOT rolsuper,
     unnest(setconfig) AS item
WHERE item NOT LIKE 'role=%'
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_settings
                  WHERE name = split_part(item, '=', 1) AND context = 'user')

-- name: may_set
SELECT pg_catalog.has_parameter_privilege($1, 'SET'), pg_catalog.quote_ident(current_user)

-- name: other_sessions
-- Autovacuum's workers, which have no user, are not counted, because CREATE DATABASE stops them
-- itself.
SELECT count(*), array_to_string((array_agg(who ORDER BY who))[1:5], ', ')
FROM (SELECT format('pid %s (%s)', pid, coalesce(nullif(application_name, ''), 'no name'))
      FROM pg_catalog.pg_stat_activity
      WHERE datname = pg_catalog.current_database() AND usesysid IS NOT NULL
        AND pid <> pg_catalog.pg_backend_pid()
      UNION ALL
      SELECT 'prepared transaction ' || transaction
      FROM pg_catalog.pg_prepared_xacts
      WHERE database = pg_catalog.current_database()) AS others (who)

-- name: is_marked
SELECT pg_catalog.shobj_description(oid, 'pg_database') IS NOT DISTINCT FROM $2
FROM pg_catalog.pg_database
WHERE datname = $1

-- name: announce
SELECT pg_catalog.set_config('application_name', $1, false),
       pg_catalog.set_config('orderstorm.copy_name', $2, false),
       pg_catalog.set_config('orderstorm.copy_mark', $3, false)

-- name: stop_makers
SELECT count(pg_catalog.pg_terminate_backend(pid))
FROM pg_catalog.pg_stat_activity
WHERE application_name = $1 AND usename = session_user AND pid <> pg_catalog.pg_backend_pid()

-- name: finish
-- A new database inherits its template's encoding, locale and tablespace, but not its settings or
-- privileges, so those are copied here.
DO $$
DECLARE
    draft text := current_setting('application_name');
    original pg_catalog.pg_database;
    entry record;
BEGIN
    SELECT * INTO original FROM pg_catalog.pg_database WHERE datname = current_database();
    FOR entry IN
        SELECT CASE setrole WHEN 0 THEN 'DATABASE' ELSE 'ROLE SESSION_USER IN DATABASE' END AS target,
               split_part(item, '=', 1) AS name, substr(item, strpos(item, '=') + 1) AS value
        FROM pg_catalog.pg_db_role_setting, unnest(setconfig) AS item
        WHERE setdatabase = original.oid
          AND setrole IN (0, (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = session_user))
    LOOP
        -- These settings are lists. Quoted as one literal, a list would be read as a single name.
        IF entry.name ~ '^(search_path|temp_tablespaces|.*_preload_libraries)$' THEN
            PERFORM pg_catalog.set_config(entry.name, entry.value, true);
            EXECUTE format('ALTER %s %I SET %I FROM CURRENT', entry.target, draft, entry.name);
            EXECUTE format('RESET %I', entry.name);
        ELSE
            EXECUTE format('ALTER %s %I SET %I = %L', entry.target, draft, entry.name, entry.value);
        END IF;
    END LOOP;
    IF original.datacl IS NOT NULL THEN
        EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', draft);
    END IF;
    FOR entry IN SELECT * FROM pg_catalog.aclexplode(original.datacl) LOOP
        EXECUTE format('GRANT %s ON DATABASE %I TO %s', entry.privilege_type, draft,
                       CASE entry.grantee WHEN 0 THEN 'PUBLIC' ELSE entry.grantee::regrole::text END);
    END LOOP;
    EXECUTE format('COMMENT ON DATABASE %I IS %L', draft, current_setting('orderstorm.copy_mark'));
    EXECUTE format('ALTER DATABASE %I RENAME TO %I', draft, current_setting('orderstorm.copy_name'));
END
$$

-- name: wal_position
SELECT pg_catalog.pg_current_wal_flush_lsn()::text

-- name: has_replayed
SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.pg_last_wal_replay_lsn() >= $1::pg_lsn
