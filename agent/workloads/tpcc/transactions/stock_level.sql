-- Stock-Level (2.8.2).

-- name: count_low_stock
-- $1 w_id, $2 d_id, $3 threshold
-- ANY counts each item once. Unlike a join, it never turns into a scan of the whole stock.
SELECT (
    SELECT count(*) FROM {schema}.stock
    WHERE s_w_id = $1 AND s_quantity < $3 AND s_i_id = ANY (ARRAY(
        SELECT ol_i_id FROM {schema}.order_line
        WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id BETWEEN d_next_o_id - 20 AND d_next_o_id - 1)))
FROM {schema}.district WHERE d_w_id = $1 AND d_id = $2

-- name: procedure
CREATE PROCEDURE {schema}.orderstorm_stock_level(
    in_isolation integer, in_w_id integer, in_d_id integer, in_threshold integer,
    INOUT low_stock bigint = NULL)
LANGUAGE plpgsql AS $$
BEGIN
    {begin(READ ONLY)};
    {count_low_stock(in_w_id, in_d_id, in_threshold)} INTO STRICT low_stock;
END $$

-- name: call
CALL {schema}.orderstorm_stock_level($1, $2, $3, $4)
