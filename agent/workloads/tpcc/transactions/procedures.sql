-- Each transaction's file has its procedure. There, {step(a, b)} includes the statement of that
-- name with a for $1 and b for $2, so that all SQL modes run the same statements.

-- name: begin
-- A CALL starts at the session's isolation level, which a pooler does not let us set. Ending that
-- empty transaction lets the procedure choose. The numbers are those of run.proto.
IF in_isolation = 0 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ $1;
ELSIF in_isolation = 1 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL SERIALIZABLE $1;
ELSE
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED $1;
END IF

-- name: lock
-- $1 schema
SELECT count(pg_advisory_xact_lock(hashtext('orderstorm procedures'), hashtext($1)))

-- name: survey
-- $1 schema, $2 label. Of the procedures whose comment starts with the label: how many there are, a
-- hash of their bodies and settings, and how many of the comments end with that hash.
WITH labelled AS (
    SELECT proname, concat(prosrc, proconfig, prosecdef) AS definition, comment
    FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace,
         obj_description(pg_proc.oid, 'pg_proc') AS comment
    WHERE nspname = $1 AND proname LIKE 'orderstorm%' AND starts_with(comment, $2)
), whole AS (
    SELECT hashtextextended(string_agg(definition, '' ORDER BY proname), 0) AS hash FROM labelled
)
SELECT count(*), min(hash), count(*) FILTER (WHERE comment = concat($2, ' ', hash))
FROM labelled, whole

-- name: distribute
SELECT create_distributed_function(pg_proc.oid, 'in_w_id', $${schema}.warehouse$$)
FROM pg_proc JOIN pg_class ON relnamespace = pronamespace
WHERE pg_class.oid = $${schema}.warehouse$$::regclass
  AND proname IN ('orderstorm_new_order', 'orderstorm_payment', 'orderstorm_order_status',
                  'orderstorm_delivery', 'orderstorm_stock_level')

-- name: count_originals
-- $1 schema, $2 the script that creates the procedures, $3 its placeholder for the schema. Citus
-- does not copy comments to workers, so this goes by the bodies.
SELECT count(*) FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
WHERE nspname = $1 AND proname LIKE 'orderstorm%' AND proconfig IS NULL AND NOT prosecdef
  AND strpos(replace($2, $3, $${schema}$$), concat('$$', prosrc, '$$')) > 0

-- name: drop
DROP PROCEDURE IF EXISTS {schema}.orderstorm_new_order, {schema}.orderstorm_payment,
    {schema}.orderstorm_order_status, {schema}.orderstorm_delivery, {schema}.orderstorm_stock_level
