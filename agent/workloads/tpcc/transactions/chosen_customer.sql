-- This is the start of a statement about one customer. $1 is c_w_id and $2 is c_d_id. The customer
-- is $3 (c_id) or, if that is 0, is found by $4 (c_last): the one at position ceil(n / 2) among the
-- n with that name, sorted by first name (2.5.2.2, 2.6.2.2). The subqueries hide the choice from
-- the planner, so that one cached plan serves both cases.
WITH chosen AS (
    SELECT coalesce((SELECT nullif($3, 0)), (
        SELECT (array_agg(c_id ORDER BY c_first COLLATE "C"))[(count(*) + 1) / 2]
        FROM {schema}.customer
        WHERE c_w_id = $1 AND c_d_id = $2 AND c_last = (SELECT $4))) AS c_id
)
