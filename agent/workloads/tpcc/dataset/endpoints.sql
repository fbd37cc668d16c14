-- name: fixed_columns
-- Drawn at random by the load, and never updated.
SELECT concat_ws(',', w_name, w_street_1, w_street_2, w_city, w_state, w_zip)
FROM {schema}.warehouse
WHERE w_id = $1

-- name: lock_row
SELECT 1 FROM {schema}.district WHERE d_w_id = $1 AND d_id = 1 FOR UPDATE
