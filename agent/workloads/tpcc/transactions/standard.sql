-- One plain statement for each step of the standard's profiles. A row is updated before it is read,
-- so that it is locked without FOR UPDATE, which would make foreign keys wait.

-- name: order_customer
SELECT w_tax, c_discount, c_last, c_credit FROM {schema}.warehouse, {schema}.customer
WHERE w_id = $1 AND c_w_id = $1 AND c_d_id = $2 AND c_id = $3

-- name: count_order
UPDATE {schema}.district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = $1 AND d_id = $2

-- name: order_district
SELECT d_next_o_id, d_tax, localtimestamp FROM {schema}.district WHERE d_w_id = $1 AND d_id = $2

-- name: insert_order
INSERT INTO {schema}.oorder (o_w_id, o_d_id, o_id, o_c_id, o_entry_d, o_ol_cnt, o_all_local)
VALUES ($1, $2, $3, $4, $5, $6, $7)

-- name: insert_new_order
INSERT INTO {schema}.new_order (no_w_id, no_d_id, no_o_id) VALUES ($1, $2, $3)

-- name: item
SELECT i_price, i_name, i_data FROM {schema}.item WHERE i_id = $1

-- name: take_stock
-- $3 the quantity, $4 1 for a remote line
UPDATE {schema}.stock
SET s_quantity = s_quantity - $3 + CASE WHEN s_quantity - $3 < 10 THEN 91 ELSE 0 END,
    s_ytd = s_ytd + $3, s_order_cnt = s_order_cnt + 1, s_remote_cnt = s_remote_cnt + $4
WHERE s_w_id = $1 AND s_i_id = $2

-- name: stock
SELECT s_quantity, s_data, s_dist_01, s_dist_02, s_dist_03, s_dist_04, s_dist_05,
       s_dist_06, s_dist_07, s_dist_08, s_dist_09, s_dist_10
FROM {schema}.stock WHERE s_w_id = $1 AND s_i_id = $2

-- name: insert_line
INSERT INTO {schema}.order_line (ol_w_id, ol_d_id, ol_o_id, ol_number, ol_i_id, ol_supply_w_id,
                                 ol_quantity, ol_amount, ol_dist_info)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)

-- name: pay_warehouse
UPDATE {schema}.warehouse SET w_ytd = w_ytd + $2 WHERE w_id = $1

-- name: warehouse
SELECT w_street_1, w_street_2, w_city, w_state, w_zip, w_name
FROM {schema}.warehouse WHERE w_id = $1

-- name: pay_district
UPDATE {schema}.district SET d_ytd = d_ytd + $3 WHERE d_w_id = $1 AND d_id = $2

-- name: district
SELECT d_street_1, d_street_2, d_city, d_state, d_zip, d_name, localtimestamp
FROM {schema}.district WHERE d_w_id = $1 AND d_id = $2

-- name: namesakes
SELECT c_id FROM {schema}.customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_last = $3
ORDER BY c_first

-- name: pay_customer
UPDATE {schema}.customer
SET c_balance = c_balance - $4, c_ytd_payment = c_ytd_payment + $4, c_payment_cnt = c_payment_cnt + 1
WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3

-- name: customer
SELECT c_first, c_middle, c_last, c_balance, c_street_1, c_street_2, c_city, c_state, c_zip,
       c_phone, c_since, c_credit, c_credit_lim, c_discount
FROM {schema}.customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3

-- name: customer_data
SELECT c_data FROM {schema}.customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3

-- name: set_customer_data
UPDATE {schema}.customer SET c_data = $4 WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3

-- name: insert_history
INSERT INTO {schema}.history (h_c_w_id, h_c_d_id, h_c_id, h_w_id, h_d_id, h_date, h_amount, h_data)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8)

-- name: account
SELECT c_first, c_middle, c_last, c_balance
FROM {schema}.customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3

-- name: last_order
SELECT o_id, o_entry_d, o_carrier_id FROM {schema}.oorder
WHERE o_w_id = $1 AND o_d_id = $2 AND o_c_id = $3 ORDER BY o_id DESC LIMIT 1

-- name: lines
SELECT ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_delivery_d FROM {schema}.order_line
WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = $3 ORDER BY ol_number

-- name: oldest_new_order
-- Under READ COMMITTED, FOR UPDATE makes the loser of a race take the next order.
SELECT no_o_id FROM {schema}.new_order WHERE no_w_id = $1 AND no_d_id = $2
ORDER BY no_o_id LIMIT 1 FOR UPDATE

-- name: delete_new_order
DELETE FROM {schema}.new_order WHERE no_w_id = $1 AND no_d_id = $2 AND no_o_id = $3

-- name: ordering_customer
-- The join notices a missing customer, which the UPDATE that follows would not.
SELECT c_id FROM {schema}.oorder, {schema}.customer
WHERE o_w_id = $1 AND o_d_id = $2 AND o_id = $3 AND c_w_id = $1 AND c_d_id = $2 AND c_id = o_c_id

-- name: set_carrier
UPDATE {schema}.oorder SET o_carrier_id = $4 WHERE o_w_id = $1 AND o_d_id = $2 AND o_id = $3

-- name: deliver_lines
UPDATE {schema}.order_line SET ol_delivery_d = localtimestamp
WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = $3

-- name: order_total
SELECT sum(ol_amount) FROM {schema}.order_line WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = $3
HAVING count(*) > 0

-- name: charge_customer
UPDATE {schema}.customer SET c_balance = c_balance + $4, c_delivery_cnt = c_delivery_cnt + 1
WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3

-- name: next_order
SELECT d_next_o_id FROM {schema}.district WHERE d_w_id = $1 AND d_id = $2

-- name: low_stock
-- $3 d_next_o_id, $4 the threshold
SELECT count(DISTINCT s_i_id) FROM {schema}.order_line, {schema}.stock
WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id >= $3 - 20 AND ol_o_id < $3
  AND s_w_id = $1 AND s_i_id = ol_i_id AND s_quantity < $4
