-- Each transaction's file has its procedure. There, {step(a, b)} includes the statement of that
-- name with a for $1 and b for $2, so that all SQL modes run the same statements.

-- name: begin
-- A CALL starts at the session's default isolation level, which we cannot set behind a pooler. So
-- the procedure commits that empty transaction, and sets the level of the next. The numbers are
-- those of Isolation in run.proto.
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
-- $1 is the schema and $2 the label. For the procedures whose comment starts with the label, this
-- returns their number, a hash of their bodies and settings, and how many of the comments end with
-- that hash.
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
-- Counts the procedures whose body is exactly as our script creates it. It compares bodies because
-- Citus does not copy comments to its workers. $1 is the schema, $2 the script, and $3 the script's
-- placeholder for the schema.
SELECT count(*) FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
WHERE nspname = $1 AND proname LIKE 'orderstorm%' AND proconfig IS NULL AND NOT prosecdef
  AND strpos(replace($2, $3, $${schema}$$), concat('$$', prosrc, '$$')) > 0

-- name: drop
DROP PROCEDURE IF EXISTS {schema}.orderstorm_new_order, {schema}.orderstorm_payment,
    {schema}.orderstorm_order_status, {schema}.orderstorm_delivery, {schema}.orderstorm_stock_level
