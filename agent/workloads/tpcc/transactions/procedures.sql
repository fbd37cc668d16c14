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

-- name: count_labelled
-- $1 schema, $2 comment
SELECT count(*) FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
WHERE nspname = $1 AND proname LIKE 'orderstorm%' AND obj_description(pg_proc.oid, 'pg_proc') = $2

-- name: drop
DROP PROCEDURE IF EXISTS {schema}.orderstorm_new_order, {schema}.orderstorm_payment,
    {schema}.orderstorm_order_status, {schema}.orderstorm_delivery, {schema}.orderstorm_stock_level
