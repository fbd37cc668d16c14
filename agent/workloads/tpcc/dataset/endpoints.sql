-- name: fixed_columns
-- The load fills these columns at random, and no transaction updates them, so they identify the
-- data.
SELECT concat_ws(',', w_name, w_street_1, w_street_2, w_city, w_state, w_zip)
FROM {schema}.warehouse
WHERE w_id = $1

-- name: lock_row
SELECT 1 FROM {schema}.district WHERE d_w_id = $1 AND d_id = 1 FOR UPDATE

-- name: count_readable
-- Counts the warehouses from 1 to $1 that have their last loaded row in every table that replicas
-- read.
SELECT count((SELECT 1 FROM {schema}.district WHERE d_w_id = w AND d_id = 10)
           + (SELECT 1 FROM {schema}.customer WHERE c_w_id = w AND c_d_id = 10 AND c_id = 3000)
           + (SELECT 1 FROM {schema}.oorder WHERE o_w_id = w AND o_d_id = 10 AND o_id = 3000)
           + (SELECT 1 FROM {schema}.order_line
              WHERE ol_w_id = w AND ol_d_id = 10 AND ol_o_id = 3000 AND ol_number = 1)
           + (SELECT 1 FROM {schema}.stock WHERE s_w_id = w AND s_i_id = 100000))
FROM generate_series(1, $1) AS w
