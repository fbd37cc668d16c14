-- name: find
-- $1 to $3 the orders' w_id, d_id and o_id
-- The subquery is one descent of the primary key, and NULL where there is no such order yet.
SELECT (SELECT o_c_id * 100 + o_ol_cnt FROM {schema}.oorder
        WHERE o_w_id = wanted.w_id AND o_d_id = wanted.d_id AND o_id = wanted.number)
FROM unnest($1, $2, $3) WITH ORDINALITY AS wanted (w_id, d_id, number, place)
ORDER BY place
