-- name: context
SELECT context FROM pg_catalog.pg_settings WHERE lower(name) = lower($1)

-- name: load_extensions
-- An extension's settings exist only once its library is loaded. Validating one of its C functions
-- loads the library.
SELECT count(pg_catalog.fmgr_c_validator(function))
FROM (SELECT min(p.oid) AS function
      FROM pg_catalog.pg_proc p
      JOIN pg_catalog.pg_depend d ON d.classid = p.tableoid AND d.objid = p.oid AND deptype = 'e'
      WHERE probin IS NOT NULL
      GROUP BY probin) AS libraries

-- name: try
-- This returns the value in the server's own spelling. The change lasts only for this statement.
SELECT pg_catalog.set_config($1, $2, true)

-- name: current
SELECT pg_catalog.current_setting($1, true),
       EXISTS (SELECT FROM pg_catalog.pg_settings
               WHERE lower(name) = lower($1) AND source = 'client'),
       pg_catalog.pg_backend_pid()
