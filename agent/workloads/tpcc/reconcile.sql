-- Reads what the writing transactions have left in each district, for the ledger.

-- name: districts
-- $1 and $2 are the first and last w_id, and $3 says whether to check the last order.
-- Each subquery is a single lookup in a primary key. Orders are delivered oldest first, so the
-- number of the oldest undelivered order (or of the next order, if all are delivered) rises by one
-- with each delivery. Other tools may store money as a float; the last column then gives the bits
-- of its significand.
SELECT d_w_id, d_id, d_next_o_id, d_ytd,
    coalesce((SELECT min(no_o_id) FROM {schema}.new_order
              WHERE no_w_id = d_w_id AND no_d_id = d_id), d_next_o_id),
    CASE WHEN $3 THEN (
        SELECT bool_and(
            o_ol_cnt = (SELECT count(*) FROM {schema}.order_line
                        WHERE ol_w_id = o_w_id AND ol_d_id = o_d_id AND ol_o_id = o_id)
            AND (o_carrier_id IS NOT NULL
                 OR (SELECT count(*) FROM {schema}.new_order
                     WHERE no_w_id = o_w_id AND no_d_id = o_d_id AND no_o_id = o_id) = 1))
        FROM {schema}.oorder WHERE o_w_id = d_w_id AND o_d_id = d_id AND o_id = d_next_o_id - 1)
    END,
    CASE pg_typeof(+d_ytd)::text WHEN 'real' THEN 24 WHEN 'double precision' THEN 53 ELSE 0 END
FROM {schema}.district
WHERE d_w_id BETWEEN $1 AND $2
ORDER BY d_w_id, d_id

-- name: can_recover
SELECT 1 FROM pg_catalog.pg_proc
WHERE proname = 'recover_prepared_transactions' AND pronamespace = 'pg_catalog'::regnamespace

-- name: recover
SELECT pg_catalog.recover_prepared_transactions()

-- name: none_prepared
-- Returns whether no node has a prepared transaction. Any role may run this. A worker that does not
-- answer is assumed to have one.
SELECT NOT EXISTS (SELECT FROM pg_catalog.pg_prepared_xacts WHERE database = current_database())
   AND coalesce(bool_and(success AND result = '0'), true)
FROM pg_catalog.run_command_on_workers(
    'SELECT count(*) FROM pg_catalog.pg_prepared_xacts WHERE database = current_database()')
