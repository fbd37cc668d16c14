-- New-Order (2.4.2).

-- name: count_order
-- This text, record_order and show_order together form the step open_order.
-- $1 w_id, $2 d_id, $3 c_id, $4 o_ol_cnt, $5 o_all_local
WITH counter AS (
    UPDATE {schema}.district SET d_next_o_id = d_next_o_id + 1
    WHERE d_w_id = $1 AND d_id = $2
    RETURNING d_next_o_id - 1 AS o_id, d_tax
)

-- name: record_order
, placed AS (
    INSERT INTO {schema}.oorder (o_w_id, o_d_id, o_id, o_c_id, o_entry_d, o_ol_cnt, o_all_local)
    SELECT $1, $2, o_id, $3, localtimestamp, $4, $5 FROM counter
), queued AS (
    INSERT INTO {schema}.new_order (no_w_id, no_d_id, no_o_id)
    SELECT $1, $2, o_id FROM counter
)

-- name: show_order
SELECT o_id, localtimestamp, w_tax, d_tax, c_discount, c_last, c_credit
FROM counter, {schema}.warehouse, {schema}.customer
WHERE w_id = $1 AND c_w_id = $1 AND c_d_id = $2 AND c_id = $3

-- name: take_stock
-- This text, record_lines and show_lines together form the step add_lines.
-- $1 w_id, $2 d_id, $3 the supplying warehouse; for each line $4 its number, $5 item, $6 quantity
-- It processes the lines in the order given, and returns those whose item and stock it found. An
-- UPDATE changes a row only once, so no two lines may name the same stock row. The subqueries hide
-- the arrays' length from the planner, which would otherwise replan short orders every time.
WITH taken AS (
    UPDATE {schema}.stock
    SET s_quantity = s_quantity - quantity + CASE WHEN s_quantity - quantity < 10 THEN 91 ELSE 0 END,
        s_ytd = s_ytd + quantity,
        s_order_cnt = s_order_cnt + 1,
        s_remote_cnt = s_remote_cnt + (s_w_id <> $1)::integer
    FROM (SELECT unnest((SELECT $4)) AS number, unnest((SELECT $5)) AS wanted,
                 unnest((SELECT $6)) AS quantity) AS line
         JOIN {schema}.item ON i_id = wanted
    WHERE s_w_id = $3 AND s_i_id = i_id
    RETURNING number, i_id, quantity, i_name, i_price, s_quantity,
        i_data LIKE '%ORIGINAL%' AND s_data LIKE '%ORIGINAL%' AS brand,
        CASE $2 WHEN 1 THEN s_dist_01 WHEN 2 THEN s_dist_02 WHEN 3 THEN s_dist_03
                WHEN 4 THEN s_dist_04 WHEN 5 THEN s_dist_05 WHEN 6 THEN s_dist_06
                WHEN 7 THEN s_dist_07 WHEN 8 THEN s_dist_08 WHEN 9 THEN s_dist_09
                ELSE s_dist_10 END AS dist_info
)

-- name: record_lines
, inserted AS (
    INSERT INTO {schema}.order_line (ol_w_id, ol_d_id, ol_o_id, ol_number, ol_i_id, ol_supply_w_id,
                                     ol_quantity, ol_amount, ol_dist_info)
    SELECT $1, $2, (SELECT d_next_o_id - 1 FROM {schema}.district WHERE d_w_id = $1 AND d_id = $2),
           number, i_id, $3, quantity, quantity * i_price, dist_info
    FROM taken
)

-- name: show_lines
SELECT array_agg(number), array_agg(i_name::text), array_agg(i_price::numeric),
       array_agg(s_quantity::integer), array_agg(brand)
FROM taken

-- name: show_lines_to_insert
-- On Citus, the steps above leave out their record_ parts, and the three statements after this one
-- insert the rows instead.
SELECT array_agg(number), array_agg(i_name::text), array_agg(i_price::numeric),
       array_agg(s_quantity::integer), array_agg(brand), array_agg(dist_info::text)
FROM taken

-- name: insert_order
INSERT INTO {schema}.oorder (o_w_id, o_d_id, o_id, o_c_id, o_entry_d, o_ol_cnt, o_all_local)
VALUES ($1, $2, $3, $4, $5, $6, $7)

-- name: insert_new_order
INSERT INTO {schema}.new_order (no_w_id, no_d_id, no_o_id) VALUES ($1, $2, $3)

-- name: insert_lines
-- $1 w_id, $2 d_id, $3 o_id; for each line $4 its number, $5 item, $6 quantity, $7 supplier. $8 and
-- $9 are indexed by line number: ol_dist_info (empty if the line was not found), and the price in
-- cents.
-- Selecting the warehouse from district lets Citus run the insert on one worker. A join with item
-- would involve every shard.
INSERT INTO {schema}.order_line (ol_w_id, ol_d_id, ol_o_id, ol_number, ol_i_id, ol_supply_w_id,
                                 ol_quantity, ol_amount, ol_dist_info)
SELECT d_w_id, d_id, $3, number, wanted, supplier, quantity, quantity * ($9)[number] * 0.01,
       ($8)[number]
FROM {schema}.district, unnest($4, $5, $6, $7) AS line (number, wanted, quantity, supplier)
WHERE d_w_id = $1 AND d_id = $2 AND ($8)[number] <> ''

-- name: procedure_head
-- The lines are passed in the batches that add_lines processes. in_batch_ends holds the position of
-- each batch's last line.
CREATE PROCEDURE {schema}.orderstorm_new_order(
    in_isolation integer, in_w_id integer, in_d_id integer, in_c_id integer, in_all_local integer,
    in_numbers integer[], in_items integer[], in_quantities integer[], in_suppliers integer[],
    in_batch_ends integer[],
    INOUT o_id integer = NULL, INOUT o_entry_d timestamp = NULL, INOUT w_tax numeric = NULL,
    INOUT d_tax numeric = NULL, INOUT c_discount numeric = NULL, INOUT c_last varchar = NULL,
    INOUT c_credit bpchar = NULL, INOUT numbers integer[] = NULL, INOUT names text[] = NULL,
    INOUT prices numeric[] = NULL, INOUT stocks integer[] = NULL, INOUT brands boolean[] = NULL)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    line_count integer := cardinality(in_numbers);
    done integer := 0;
    upto integer;
    more_numbers integer[];
    more_names text[];
    more_prices numeric[];
    more_stocks integer[];
    more_brands boolean[];

-- name: procedure_body
BEGIN
    {begin()};
    {open_order(in_w_id, in_d_id, in_c_id, line_count, in_all_local)}
    INTO STRICT o_id, o_entry_d, w_tax, d_tax, c_discount, c_last, c_credit;
    FOREACH upto IN ARRAY in_batch_ends LOOP
        {add_lines(in_w_id, in_d_id, in_suppliers[upto], in_numbers[done + 1:upto],
                   in_items[done + 1:upto], in_quantities[done + 1:upto])}
        INTO more_numbers, more_names, more_prices, more_stocks, more_brands;
        numbers := numbers || more_numbers;
        names := names || more_names;
        prices := prices || more_prices;
        stocks := stocks || more_stocks;
        brands := brands || more_brands;
        done := upto;
    END LOOP;
    IF cardinality(numbers) IS DISTINCT FROM line_count THEN
        ROLLBACK;
    END IF;
END $$

-- name: sharded_procedure_body
    more_infos text[];
    infos text[];
    cents integer[];
BEGIN
    {begin()};
    {count_order(in_w_id, in_d_id, in_c_id)}
    INTO STRICT o_id, o_entry_d, w_tax, d_tax, c_discount, c_last, c_credit;
    FOREACH upto IN ARRAY in_batch_ends LOOP
        {take_stock(in_w_id, in_d_id, in_suppliers[upto], in_numbers[done + 1:upto],
                    in_items[done + 1:upto], in_quantities[done + 1:upto])}
        INTO more_numbers, more_names, more_prices, more_stocks, more_brands, more_infos;
        numbers := numbers || more_numbers;
        names := names || more_names;
        prices := prices || more_prices;
        stocks := stocks || more_stocks;
        brands := brands || more_brands;
        FOR i IN 1..coalesce(cardinality(more_numbers), 0) LOOP
            infos[more_numbers[i]] := more_infos[i];
            cents[more_numbers[i]] := more_prices[i] * 100;
        END LOOP;
        done := upto;
    END LOOP;
    {insert_order(in_w_id, in_d_id, o_id, in_c_id, o_entry_d, line_count, in_all_local)};
    {insert_new_order(in_w_id, in_d_id, o_id)};
    {insert_lines(in_w_id, in_d_id, o_id, in_numbers, in_items, in_quantities, in_suppliers,
                  infos, cents)};
    IF cardinality(numbers) IS DISTINCT FROM line_count THEN
        ROLLBACK;
    END IF;
END $$

-- name: call
CALL {schema}.orderstorm_new_order($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
