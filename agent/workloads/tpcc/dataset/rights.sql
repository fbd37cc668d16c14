-- name: missing
-- Checks the privileges on schema $1 and on its tables named in $2. Each column is null unless that
-- privilege is missing. The first three give the GRANT for using the schema, for creating tables in
-- it, and for reading the tables. The fourth gives the tables' owner, if that is another role.
WITH target AS (
    SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = $1::name
), named AS (
    SELECT oid, relname, relowner FROM pg_catalog.pg_class
    WHERE relnamespace = (TABLE target) AND relname = ANY ($2::name[]) AND relkind NOT IN ('i', 'I')
)
SELECT (SELECT format('GRANT USAGE ON SCHEMA %I TO %I', $1, current_user)
        FROM target WHERE NOT has_schema_privilege(oid, 'USAGE')),
       CASE WHEN NOT EXISTS (TABLE target) AND NOT has_database_privilege(current_database(), 'CREATE')
            THEN format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user)
            ELSE (SELECT format('GRANT USAGE, CREATE ON SCHEMA %I TO %I', $1, current_user)
                  FROM target
                  WHERE NOT (has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE')))
       END,
       (SELECT 'GRANT SELECT ON ' || string_agg(format('%I.%I', $1, relname), ', ' ORDER BY relname)
               || ' TO ' || quote_ident(current_user)
        FROM named WHERE NOT has_table_privilege(oid, 'SELECT')),
       (SELECT min(quote_ident(pg_get_userbyid(relowner)))
        FROM named WHERE NOT pg_has_role(relowner, 'USAGE'))
