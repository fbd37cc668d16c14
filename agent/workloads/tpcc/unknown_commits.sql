-- These queries look for the rows that a commit with an unknown outcome would have written. All of
-- them also work on Citus.

-- name: now
SELECT localtimestamp

-- name: find_order
-- $1 w_id, $2 d_id, $3 c_id, $4 and $5 the earliest and latest date, $6 the sum of its items' numbers
SELECT o_id FROM {schema}.oorder
JOIN {schema}.order_line ON ol_w_id = o_w_id AND ol_d_id = o_d_id AND ol_o_id = o_id
WHERE o_w_id = $1 AND o_d_id = $2 AND o_c_id = $3 AND o_entry_d BETWEEN $4 AND $5
GROUP BY o_id
HAVING sum(ol_i_id) = $6

-- name: find_payments
-- $1 the earliest date, $2 the warehouses, $3 the amounts in cents
-- History has no index, so one scan serves all Payments.
SELECT h_w_id, h_d_id, h_c_w_id, h_c_d_id, h_c_id, h_amount, h_date FROM {schema}.history
WHERE h_date >= $1 AND h_w_id = ANY ($2) AND round(h_amount * 100)::integer = ANY ($3)

-- name: has_name
-- $1 c_w_id, $2 c_d_id, $3 c_id, $4 c_last
SELECT 1 FROM {schema}.customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3 AND c_last = $4
