-- name: state
SELECT coalesce(string_agg(concat_ws('/', c.oid, relfilenode, keys), ' ' ORDER BY c.oid), ''),
       (SELECT count(*)
        FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_partitioned_table ON partrelid = inhparent
        WHERE inhparent = to_regclass('pgbench_accounts'))
FROM pg_catalog.pg_class AS c,
     LATERAL (SELECT count(*) FROM pg_catalog.pg_constraint WHERE conrelid = c.oid) AS k (keys)
WHERE c.oid IN (to_regclass('pgbench_accounts'), to_regclass('pgbench_branches'),
                to_regclass('pgbench_history'), to_regclass('pgbench_tellers'))

-- name: commit_durably
-- Make this commit durable. If a crash undid it, the tables' state would change unexpectedly, and
-- that would be mistaken for the work of an earlier attempt.
SELECT set_config('synchronous_commit', 'local', true)
WHERE current_setting('synchronous_commit', true) = 'off'

-- name: partition
-- This gives the schema and the name of partition number $1, and whether it has a primary key.
SELECT nspname, relname,
       EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'p')
FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
WHERE c.oid = (SELECT inhrelid FROM pg_catalog.pg_inherits
               WHERE inhparent = 'pgbench_accounts'::regclass ORDER BY inhrelid OFFSET $1 LIMIT 1)

-- name: accounts_layout
-- Users may have made the table themselves. This tells whether its columns have the types that
-- our binary COPY sends, whether aid is a bigint, and whether it is a plain table.
SELECT count(*) FILTER (WHERE (attname::text, atttypid::regtype::text) IN (
           ('aid', 'integer'), ('aid', 'bigint'), ('bid', 'integer'), ('abalance', 'integer'),
           ('filler', 'character'), ('filler', 'character varying'), ('filler', 'text'))) = 4,
       bool_or(attname = 'aid' AND atttypid = 'bigint'::regtype),
       bool_or(relkind = 'r')
FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class AS c ON c.oid = attrelid
WHERE attrelid = 'pgbench_accounts'::regclass

-- name: has_branch
SELECT 1 FROM pgbench_branches WHERE bid = $1

-- name: branches
-- This and the next two add the rows of the branches from $1 to $2.
INSERT INTO pgbench_branches (bid, bbalance) SELECT generate_series($1, $2), 0

-- name: tellers
INSERT INTO pgbench_tellers (tid, bid, tbalance)
SELECT n, (n + 9) / 10, 0 FROM generate_series($1 * 10 - 9, $2 * 10) AS n

-- name: accounts
-- A series in the select list is streamed, whereas one after FROM would be stored first.
INSERT INTO pgbench_accounts (aid, bid, abalance, filler)
SELECT n, (n + 99999) / 100000, 0, ''
FROM (SELECT generate_series($1 * 100000 - 99999, $2 * 100000)) AS series (n)
