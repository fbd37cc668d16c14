-- Each query except the last returns a row for each violation: (key integer[], rule, detail).
-- check.c lists the rules. Only rows whose warehouse is between $1 and $2 are checked, and the
-- warehouses from $3 to $4 should exist. Full joins reveal rows that lack their counterpart in
-- another table. Other tools store c_ytd_payment as a float.

-- name: warehouses
WITH counts AS (
    SELECT 'warehouse' AS name, w_id AS w, count(*) AS n
    FROM {schema}.warehouse WHERE w_id BETWEEN $1 AND $2 GROUP BY 2
    UNION ALL SELECT 'district', d_w_id, count(*)
    FROM {schema}.district WHERE d_w_id BETWEEN $1 AND $2 GROUP BY 2
    UNION ALL SELECT 'customer', c_w_id, count(*)
    FROM {schema}.customer WHERE c_w_id BETWEEN $1 AND $2 GROUP BY 2
    UNION ALL SELECT 'stock', s_w_id, count(*)
    FROM {schema}.stock WHERE s_w_id BETWEEN $1 AND $2 GROUP BY 2
), expected AS (
    SELECT name, w, wanted
    FROM generate_series($3, $4) AS w,
         (VALUES ('warehouse', 1), ('district', 10), ('customer', 30000), ('stock', 100000))
             AS sizes (name, wanted)
)
SELECT ARRAY[w], 13, format('warehouse %s: %s has %s rows, not %s',
                            w, name, coalesce(n, 0), coalesce(wanted, 0))
FROM counts FULL JOIN expected USING (name, w)
WHERE n IS DISTINCT FROM wanted
UNION ALL
SELECT ARRAY[0], 13, format('item has %s rows, not 100000', count(*))
FROM {schema}.item WHERE $3 = 1 HAVING $3 = 1 AND count(*) <> 100000
UNION ALL
SELECT ARRAY[w], 1, format('warehouse %s: w_ytd is %s, sum(d_ytd) is %s',
                           w, coalesce(w_ytd::text, 'missing'), coalesce(total, 0))
FROM (SELECT w_id AS w, w_ytd FROM {schema}.warehouse WHERE w_id BETWEEN $1 AND $2) AS warehouses
FULL JOIN (SELECT d_w_id AS w, sum(d_ytd) AS total
           FROM {schema}.district WHERE d_w_id BETWEEN $1 AND $2 GROUP BY 1) AS districts USING (w)
WHERE w_ytd IS DISTINCT FROM coalesce(total, 0)

-- name: districts
WITH facts AS (
    SELECT w, d, d_next_o_id, last_order, first_new, last_new,
           coalesce(orders, 0) AS orders, coalesce(new_orders, 0) AS new_orders,
           coalesce(claimed_lines, 0) AS claimed_lines, coalesce(lines, 0) AS lines,
           coalesce(deliveries, 0) AS deliveries
    FROM (SELECT d_w_id AS w, d_id AS d, d_next_o_id
          FROM {schema}.district WHERE d_w_id BETWEEN $1 AND $2) AS districts
    FULL JOIN (SELECT o_w_id AS w, o_d_id AS d, count(*) AS orders, max(o_id) AS last_order,
                      sum(o_ol_cnt) AS claimed_lines
               FROM {schema}.oorder WHERE o_w_id BETWEEN $1 AND $2 GROUP BY 1, 2) AS o USING (w, d)
    FULL JOIN (SELECT no_w_id AS w, no_d_id AS d, count(*) AS new_orders,
                      min(no_o_id) AS first_new, max(no_o_id) AS last_new
               FROM {schema}.new_order WHERE no_w_id BETWEEN $1 AND $2
               GROUP BY 1, 2) AS n USING (w, d)
    FULL JOIN (SELECT ol_w_id AS w, ol_d_id AS d, count(*) AS lines
               FROM {schema}.order_line WHERE ol_w_id BETWEEN $1 AND $2
               GROUP BY 1, 2) AS l USING (w, d)
    FULL JOIN (SELECT c_w_id AS w, c_d_id AS d, sum(c_delivery_cnt) AS deliveries
               FROM {schema}.customer WHERE c_w_id BETWEEN $1 AND $2
               GROUP BY 1, 2) AS c USING (w, d)
)
SELECT ARRAY[w, d], rule, format('warehouse %s, district %s: %s', w, d, detail)
FROM facts, LATERAL (
    SELECT 2, format('d_next_o_id is %s, max(o_id) is %s, max(no_o_id) is %s',
                     coalesce(d_next_o_id::text, 'missing'), coalesce(last_order::text, 'missing'),
                     coalesce(last_new::text, 'none'))
    WHERE d_next_o_id - 1 IS DISTINCT FROM last_order OR last_new <> d_next_o_id - 1
    UNION ALL
    SELECT 3, format('%s new orders from %s to %s', new_orders, first_new, last_new)
    WHERE new_orders <> last_new - first_new + 1
    UNION ALL
    SELECT 4, format('%s order lines, sum(o_ol_cnt) is %s', lines, claimed_lines)
    WHERE lines <> claimed_lines
    UNION ALL
    SELECT 11, format('%s orders, %s new orders, sum(c_delivery_cnt) is %s',
                      orders, new_orders, deliveries)
    WHERE orders - new_orders <> 2100 + deliveries
    UNION ALL
    SELECT 13, format('oorder has %s rows, not %s', orders, greatest(d_next_o_id - 1, 3000))
    WHERE orders <> greatest(d_next_o_id - 1, 3000)
) AS offences (rule, detail)

-- name: orders
WITH facts AS (
    SELECT w, d, o, o_ol_cnt, o_carrier_id, coalesce(waiting, false) AS waiting,
           coalesce(lines, 0) AS lines, coalesce(delivered, 0) AS delivered
    FROM (SELECT o_w_id AS w, o_d_id AS d, o_id AS o, o_ol_cnt, o_carrier_id
          FROM {schema}.oorder WHERE o_w_id BETWEEN $1 AND $2) AS orders
    FULL JOIN (SELECT ol_w_id AS w, ol_d_id AS d, ol_o_id AS o, count(*) AS lines,
                      count(ol_delivery_d) AS delivered
               FROM {schema}.order_line WHERE ol_w_id BETWEEN $1 AND $2
               GROUP BY 1, 2, 3) AS l USING (w, d, o)
    FULL JOIN (SELECT no_w_id AS w, no_d_id AS d, no_o_id AS o, true AS waiting
               FROM {schema}.new_order WHERE no_w_id BETWEEN $1 AND $2) AS n USING (w, d, o)
)
SELECT ARRAY[w, d, o], rule, format('warehouse %s, district %s, order %s: %s', w, d, o, detail)
FROM facts, LATERAL (
    SELECT 5, 'a new_order row without an order'
    WHERE o_ol_cnt IS NULL AND waiting
    UNION ALL
    SELECT 5, CASE WHEN waiting THEN 'a carrier and a new_order row'
                   ELSE 'neither a carrier nor a new_order row' END
    WHERE o_ol_cnt IS NOT NULL AND (o_carrier_id IS NULL) <> waiting
    UNION ALL
    SELECT 6, format('%s lines, o_ol_cnt is %s', lines, coalesce(o_ol_cnt::text, 'missing'))
    WHERE coalesce(o_ol_cnt, 0) <> lines
    UNION ALL
    SELECT 7, format('%s of %s lines have a delivery date, o_carrier_id is %s',
                     delivered, lines, coalesce(o_carrier_id::text, 'null'))
    WHERE delivered <> CASE WHEN o_carrier_id IS NULL THEN 0 ELSE lines END
) AS offences (rule, detail)

-- name: takings
WITH paid AS (
    SELECT h_w_id AS w, h_d_id AS d, sum(h_amount) AS total
    FROM {schema}.history WHERE h_w_id BETWEEN $1 AND $2 GROUP BY 1, 2
)
SELECT ARRAY[w], 8, format('warehouse %s: w_ytd is %s, sum(h_amount) is %s',
                           w, coalesce(w_ytd::text, 'missing'), coalesce(total, 0))
FROM (SELECT w_id AS w, w_ytd FROM {schema}.warehouse WHERE w_id BETWEEN $1 AND $2) AS warehouses
FULL JOIN (SELECT w, sum(total) AS total FROM paid GROUP BY w) AS totals USING (w)
WHERE w_ytd IS DISTINCT FROM coalesce(total, 0)
UNION ALL
SELECT ARRAY[w, d], 9, format('warehouse %s, district %s: d_ytd is %s, sum(h_amount) is %s',
                              w, d, coalesce(d_ytd::text, 'missing'), coalesce(total, 0))
FROM (SELECT d_w_id AS w, d_id AS d, d_ytd
      FROM {schema}.district WHERE d_w_id BETWEEN $1 AND $2) AS districts
FULL JOIN paid USING (w, d)
WHERE d_ytd IS DISTINCT FROM coalesce(total, 0)

-- name: customers
WITH facts AS (
    SELECT w, d, c, c_balance, c_ytd_payment, c_payment_cnt, c_delivery_cnt, has_order,
           coalesce(payments, 0) AS payments, coalesce(paid, 0) AS paid,
           coalesce(deliveries, 0) AS deliveries, coalesce(received, 0) AS received
    FROM (SELECT c_w_id AS w, c_d_id AS d, c_id AS c, c_balance, c_payment_cnt, c_delivery_cnt,
                 round(c_ytd_payment::numeric, 2) AS c_ytd_payment
          FROM {schema}.customer WHERE c_w_id BETWEEN $1 AND $2) AS customers
    FULL JOIN (SELECT h_c_w_id AS w, h_c_d_id AS d, h_c_id AS c, count(*) AS payments,
                      sum(h_amount) AS paid
               FROM {schema}.history WHERE h_c_w_id BETWEEN $1 AND $2
               GROUP BY 1, 2, 3) AS h USING (w, d, c)
    FULL JOIN (SELECT w, d, o_c_id AS c, sum(amount) AS received, true AS has_order,
                      count(o_carrier_id) FILTER (WHERE o > 2100) AS deliveries
               FROM (SELECT o_w_id AS w, o_d_id AS d, o_id AS o, o_c_id, o_carrier_id
                     FROM {schema}.oorder WHERE o_w_id BETWEEN $1 AND $2) AS orders
               FULL JOIN (SELECT ol_w_id AS w, ol_d_id AS d, ol_o_id AS o, sum(ol_amount) AS amount
                          FROM {schema}.order_line
                          WHERE ol_w_id BETWEEN $1 AND $2 AND ol_delivery_d IS NOT NULL
                            AND ol_amount <> 0
                          GROUP BY 1, 2, 3) AS l USING (w, d, o)
               WHERE o_c_id IS NOT NULL OR amount IS NULL
               GROUP BY 1, 2, 3) AS o USING (w, d, c)
)
SELECT ARRAY[w, d, c], rule, format('warehouse %s, district %s, customer %s: %s', w, d, c, detail)
FROM facts, LATERAL (
    SELECT 10, format('c_balance is %s, delivered %s, paid %s',
                      coalesce(c_balance::text, 'missing'), received, paid)
    WHERE c_balance IS DISTINCT FROM received - paid
    UNION ALL
    SELECT 12, format('c_balance is %s, c_ytd_payment is %s, delivered %s',
                      c_balance, c_ytd_payment, received)
    WHERE c_balance + c_ytd_payment <> received
    UNION ALL
    SELECT 15, format('c_payment_cnt is %s, history has %s rows', c_payment_cnt, payments)
    WHERE c_payment_cnt <> payments
    UNION ALL
    SELECT 16, format('c_delivery_cnt is %s, %s orders were delivered', c_delivery_cnt, deliveries)
    WHERE c_delivery_cnt <> deliveries
    UNION ALL
    SELECT 18, 'no row in oorder'
    WHERE c_balance IS NOT NULL AND has_order IS NULL
) AS offences (rule, detail)

-- name: stock
-- Only orders after 3000 are counted, because the initial orders do not add to the stock's
-- counters.
SELECT ARRAY[w, i], 14,
       format('warehouse %s, item %s: %s, but the order lines give %s, %s and %s', w, i,
              coalesce('s_ytd, s_order_cnt and s_remote_cnt are ' || s_ytd || ', ' || s_order_cnt
                       || ' and ' || s_remote_cnt, 'no stock row'),
              coalesce(sold, 0), coalesce(lines, 0), coalesce(remote, 0))
FROM (SELECT s_w_id AS w, s_i_id AS i, s_ytd, s_order_cnt, s_remote_cnt
      FROM {schema}.stock WHERE s_w_id BETWEEN $1 AND $2) AS stocks
FULL JOIN (SELECT ol_supply_w_id AS w, ol_i_id AS i, sum(ol_quantity) AS sold, count(*) AS lines,
                  count(*) FILTER (WHERE ol_supply_w_id <> ol_w_id) AS remote
           FROM {schema}.order_line WHERE ol_o_id > 3000 AND ol_supply_w_id BETWEEN $1 AND $2
           GROUP BY 1, 2) AS l USING (w, i)
WHERE (s_ytd, s_order_cnt, s_remote_cnt)
      IS DISTINCT FROM (coalesce(sold, 0), coalesce(lines, 0), coalesce(remote, 0))
UNION ALL
SELECT ARRAY[s_w_id, s_i_id], 17,
       format('warehouse %s, item %s: s_quantity is %s', s_w_id, s_i_id, s_quantity)
FROM {schema}.stock WHERE s_w_id BETWEEN $1 AND $2 AND s_quantity NOT BETWEEN 10 AND 100

-- name: first_offences
-- Returns each rule's number of violations and its first $5. One of the queries above is the CTE
-- `offences`.
SELECT rule, total, detail
FROM (SELECT rule, detail, count(*) OVER (PARTITION BY rule) AS total,
             row_number() OVER (PARTITION BY rule ORDER BY key, detail) AS place
      FROM offences) AS ranked
WHERE place <= $5
ORDER BY rule, place
