-- Delivery (2.7.4).

-- name: deliver_district
-- $1 w_id, $2 d_id, $3 o_carrier_id
-- Answers with the district and the order, which is null if there was none to deliver. Under READ
-- COMMITTED, FOR UPDATE makes the loser of a race take the next order instead of skipping.
WITH taken AS (
    DELETE FROM {schema}.new_order
    WHERE no_w_id = $1 AND no_d_id = $2 AND no_o_id = (
        SELECT no_o_id FROM {schema}.new_order WHERE no_w_id = $1 AND no_d_id = $2
        ORDER BY no_o_id LIMIT 1 FOR UPDATE)
    RETURNING no_o_id
), carried AS (
    UPDATE {schema}.oorder SET o_carrier_id = $3
    WHERE o_w_id = $1 AND o_d_id = $2 AND o_id = (SELECT no_o_id FROM taken)
    RETURNING o_c_id
), delivered AS (
    UPDATE {schema}.order_line SET ol_delivery_d = localtimestamp
    WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = (SELECT no_o_id FROM taken)
    RETURNING ol_amount
), charged AS (
    UPDATE {schema}.customer
    SET c_balance = c_balance + (SELECT sum(ol_amount) FROM delivered),
        c_delivery_cnt = c_delivery_cnt + 1
    WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = (SELECT o_c_id FROM carried)
    RETURNING c_id
)
SELECT $2, (SELECT no_o_id FROM taken)
WHERE EXISTS (SELECT FROM taken) = EXISTS (SELECT FROM charged)

-- name: procedure
CREATE PROCEDURE {schema}.orderstorm_delivery(
    in_isolation integer, in_w_id integer, in_carrier_id integer, INOUT o_ids integer[] = NULL)
LANGUAGE plpgsql AS $$
DECLARE
    served integer;
    oldest integer;
BEGIN
    {begin()};
    FOR each_d_id IN 1..10 LOOP
        {deliver_district(in_w_id, each_d_id, in_carrier_id)} INTO STRICT served, oldest;
        o_ids[served] := oldest;
    END LOOP;
END $$

-- name: call
CALL {schema}.orderstorm_delivery($1, $2, $3)
