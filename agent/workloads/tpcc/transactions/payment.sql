-- Payment (2.5.2).

-- name: pay_warehouse
-- $1 w_id, $2 h_amount
UPDATE {schema}.warehouse SET w_ytd = w_ytd + $2 WHERE w_id = $1
RETURNING ARRAY[w_street_1, w_street_2, w_city, w_state, w_zip]::text[]

-- name: pay_district
-- $1 w_id, $2 d_id, $3 h_amount
UPDATE {schema}.district SET d_ytd = d_ytd + $3 WHERE d_w_id = $1 AND d_id = $2
RETURNING ARRAY[d_street_1, d_street_2, d_city, d_state, d_zip]::text[]

-- name: charge_customer
-- chosen_customer.sql, this text, record_payment and show_customer together form the step
-- pay_customer.
-- $5 w_id, $6 d_id, $7 h_amount
-- It avoids concat_ws, which Citus rejects inside CASE.
, paid AS (
    UPDATE {schema}.customer
    SET c_balance = c_balance - $7,
        c_ytd_payment = c_ytd_payment + $7,
        c_payment_cnt = c_payment_cnt + 1,
        c_data = CASE WHEN c_credit = 'BC'
                 THEN left(c_id::text || ' ' || c_d_id::text || ' ' || c_w_id::text || ' ' || $6::text
                           || ' ' || $5::text || ' ' || $7::text || ' ' || c_data, 500)::varchar(500)
                 ELSE c_data END
    WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = (SELECT c_id FROM chosen)
    RETURNING c_id, ARRAY[c_first, c_middle, c_last]::text[], c_balance,
        ARRAY[c_street_1, c_street_2, c_city, c_state, c_zip]::text[],
        c_phone, c_since, c_credit, c_credit_lim, c_discount,
        CASE WHEN c_credit = 'BC' THEN left(c_data, 200) END
)

-- name: record_payment
-- If the warehouse, the district or the customer is missing, this inserts a null into history,
-- which the server rejects. So COMMIT can safely be sent in the same round trip.
, recorded AS (
    INSERT INTO {schema}.history (h_c_w_id, h_c_d_id, h_c_id, h_w_id, h_d_id, h_date, h_amount, h_data)
    VALUES ($1, $2, (SELECT c_id FROM paid), $5, $6, localtimestamp, $7,
            (SELECT w_name FROM {schema}.warehouse WHERE w_id = $5) || '    ' ||
            (SELECT d_name FROM {schema}.district WHERE d_w_id = $5 AND d_id = $6))
)

-- name: show_customer
SELECT paid.*, localtimestamp FROM paid

-- name: insert_history
-- On Citus this replaces record_payment. h_w_id must come from the SELECT's own w_id, or Citus
-- would fetch the row to the coordinator, copy it back, and use a two-phase commit.
-- $1 c_w_id, $2 c_d_id, $3 c_id, $4 w_id, $5 d_id, $6 h_amount, $7 h_date
INSERT INTO {schema}.history (h_c_w_id, h_c_d_id, h_c_id, h_w_id, h_d_id, h_date, h_amount, h_data)
SELECT $1, $2, $3, w_id, d_id, $7, $6, w_name || '    ' || d_name
FROM {schema}.warehouse JOIN {schema}.district ON d_w_id = w_id
WHERE w_id = $4 AND d_id = $5

-- name: procedure_head
CREATE PROCEDURE {schema}.orderstorm_payment(
    in_isolation integer, in_c_w_id integer, in_c_d_id integer, in_c_id integer, in_c_last text,
    in_w_id integer, in_d_id integer, in_amount numeric,
    INOUT w_address text[] = NULL, INOUT d_address text[] = NULL, INOUT c_id integer = NULL,
    INOUT c_names text[] = NULL, INOUT c_balance numeric = NULL, INOUT c_address text[] = NULL,
    INOUT c_phone bpchar = NULL, INOUT c_since timestamp = NULL, INOUT c_credit bpchar = NULL,
    INOUT c_credit_lim numeric = NULL, INOUT c_discount numeric = NULL, INOUT c_data text = NULL,
    INOUT h_date timestamp = NULL)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    {begin()};
    {pay_warehouse(in_w_id, in_amount)} INTO STRICT w_address;
    {pay_district(in_w_id, in_d_id, in_amount)} INTO STRICT d_address;
    {pay_customer(in_c_w_id, in_c_d_id, in_c_id, in_c_last, in_w_id, in_d_id, in_amount)}
    INTO STRICT c_id, c_names, c_balance, c_address, c_phone, c_since, c_credit, c_credit_lim,
                c_discount, c_data, h_date;

-- name: procedure_end
END $$

-- name: sharded_procedure_end
    {insert_history(in_c_w_id, in_c_d_id, c_id, in_w_id, in_d_id, in_amount, h_date)};
END $$

-- name: call
CALL {schema}.orderstorm_payment($1, $2, $3, $4, $5, $6, $7, $8)
