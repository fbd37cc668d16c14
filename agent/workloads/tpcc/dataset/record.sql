-- The load's record has two tables: one holds the options in a single row, and the other has a row
-- for each loaded warehouse.

-- name: load_columns
schema_version      integer     NOT NULL,
load_id             bigint      NOT NULL,
warehouses          integer     NOT NULL,
finished_warehouses integer     NOT NULL DEFAULT 0,
seed                numeric(20) NOT NULL,
c_load              integer     NOT NULL,
foreign_keys        boolean     NOT NULL,
partitions          integer     NOT NULL,
fillfactor          integer     NOT NULL,
before_load         text        NOT NULL,
before_load_done    boolean     NOT NULL DEFAULT false,
after_load          text        NOT NULL,
after_load_done     boolean     NOT NULL DEFAULT false,
loaded_at           timestamptz,
PRIMARY KEY (load_id)

-- name: loaded_columns
-- Warehouse 0 stands for the items.
w_id integer PRIMARY KEY

-- name: insert
INSERT INTO {schema}.orderstorm_load
    (schema_version, load_id, warehouses, seed, c_load, foreign_keys, partitions, fillfactor,
     before_load, after_load)
VALUES ($1, $2, $3, $4::numeric, $5, $6, $7, $8, $9, $10)

-- name: version
SELECT schema_version FROM {schema}.orderstorm_load

-- name: select
SELECT load_id, warehouses, finished_warehouses, seed::text, c_load, foreign_keys, partitions,
       fillfactor, before_load, before_load_done, after_load, after_load_done,
       extract(epoch FROM loaded_at)::bigint
FROM {schema}.orderstorm_load

-- name: count_loaded
SELECT count(*) FILTER (WHERE w_id BETWEEN 1 AND $1), max(w_id) FROM {schema}.orderstorm_loaded

-- name: missing
-- Returns the first $2 ranges of warehouses from 0 to $1 that are not loaded.
SELECT w_id + 1, next - 1
FROM (SELECT w_id, lead(w_id, 1, $1 + 1) OVER (ORDER BY w_id) AS next
      FROM (SELECT w_id FROM {schema}.orderstorm_loaded WHERE w_id <= $1
            UNION ALL SELECT -1) AS present) AS neighbours
WHERE next > w_id + 1
ORDER BY w_id
LIMIT $2

-- name: set_warehouses
UPDATE {schema}.orderstorm_load SET warehouses = $1

-- name: claim_warehouse
INSERT INTO {schema}.orderstorm_loaded VALUES ($1) ON CONFLICT DO NOTHING
RETURNING localtimestamp

-- name: finish
UPDATE {schema}.orderstorm_load SET finished_warehouses = $1, loaded_at = now()
WHERE finished_warehouses < $1
