-- Order-Status (2.6.2).

-- name: last_order
-- Continues chosen_customer.sql.
SELECT c_id, ARRAY[c_first, c_middle, c_last]::text[], c_balance, o_id, o_entry_d, o_carrier_id,
       items, suppliers, quantities, amounts, delivery_dates
FROM {schema}.customer, LATERAL (
    SELECT o_id, o_entry_d, o_carrier_id FROM {schema}.oorder
    WHERE o_w_id = $1 AND o_d_id = $2 AND o_c_id = c_id
    ORDER BY o_id DESC LIMIT 1
) AS newest, LATERAL (
    SELECT array_agg(ol_i_id) AS items, array_agg(ol_supply_w_id) AS suppliers,
           array_agg(ol_quantity::integer) AS quantities, array_agg(ol_amount::numeric) AS amounts,
           array_agg(extract(epoch FROM ol_delivery_d)::numeric) AS delivery_dates
    FROM (SELECT * FROM {schema}.order_line WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = o_id
          ORDER BY ol_number) AS line
    HAVING count(*) > 0
) AS lines
WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = (SELECT c_id FROM chosen)

-- name: procedure
CREATE PROCEDURE {schema}.orderstorm_order_status(
    in_isolation integer, in_w_id integer, in_d_id integer, in_c_id integer, in_c_last text,
    INOUT c_id integer = NULL, INOUT c_names text[] = NULL, INOUT c_balance numeric = NULL,
    INOUT o_id integer = NULL, INOUT o_entry_d timestamp = NULL, INOUT o_carrier_id integer = NULL,
    INOUT items integer[] = NULL, INOUT suppliers integer[] = NULL,
    INOUT quantities integer[] = NULL, INOUT amounts numeric[] = NULL,
    INOUT delivery_dates numeric[] = NULL)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    {begin(READ ONLY)};
    {last_order(in_w_id, in_d_id, in_c_id, in_c_last)}
    INTO STRICT c_id, c_names, c_balance, o_id, o_entry_d, o_carrier_id,
                items, suppliers, quantities, amounts, delivery_dates;
END $$

-- name: call
CALL {schema}.orderstorm_order_status($1, $2, $3, $4, $5)
