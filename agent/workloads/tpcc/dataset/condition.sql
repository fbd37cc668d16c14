-- $1 is always the schema's name, and $2 a table's.

-- name: leaves
-- Lists the relations that store the table's rows: the table itself, or its partitions. A view or a
-- foreign table has none.
WITH RECURSIVE tree (id) AS (
    SELECT format('%I.%I', $1, $2)::regclass::oid
    UNION ALL
    SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = id
)
SELECT c.oid AS id, nspname, relname, relpersistence, relrowsecurity
FROM pg_catalog.pg_class AS c
JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
WHERE c.oid = ANY (ARRAY(TABLE tree)) AND relkind = 'r'

-- name: storage
-- Returns whether any of the `leaves` is unlogged, and whether any has rows but no statistics. The
-- second test skips those whose statistics we cannot see, because of row security or because a
-- grant covers the table but not its partitions.
SELECT bool_or(relpersistence = 'u'),
       bool_or(NOT relrowsecurity AND has_any_column_privilege(id, 'SELECT')
               AND pg_relation_size(id) > 0
               AND (SELECT count(*) = 0 FROM pg_catalog.pg_stats
                    WHERE schemaname = nspname AND tablename = relname))
FROM leaves

-- name: unindexed
-- Lists the `leaves` that have no valid index that starts with the columns $3, the first $4 of
-- which may be in any order. If $5 is true, the index must be a key on exactly those columns. Each
-- row also names an invalid index that would otherwise fit, if there is one.
SELECT quote_ident(leaves.relname), min(quote_ident(fitting.relname))
FROM leaves
LEFT JOIN LATERAL (
    SELECT i.relname, indisvalid
    FROM pg_catalog.pg_index
    JOIN pg_catalog.pg_class AS i ON i.oid = indexrelid
    JOIN pg_catalog.pg_am AS am ON am.oid = i.relam,
    LATERAL (SELECT string_to_array($3, ', ') AS wanted,
                    ARRAY(SELECT (SELECT attname::text FROM pg_catalog.pg_attribute
                                  WHERE attrelid = indrelid AND attnum = indkey[place])
                          FROM generate_series(0, indnkeyatts - 1) AS place
                          ORDER BY place) AS present) AS columns
    WHERE indrelid = id AND indpred IS NULL AND amname NOT IN ('brin', 'gin', 'gist', 'spgist')
      AND present[:$4] @> wanted[:$4]
      AND present[$4 + 1:cardinality(wanted)] = wanted[$4 + 1:]
      AND (NOT $5 OR indisunique AND indnkeyatts = cardinality(wanted))
) AS fitting ON true
GROUP BY id, leaves.relname
HAVING bool_or(indisvalid) IS NOT TRUE

-- name: on_shards
-- For Citus: runs the query $3 on each node, with that node's shards as its `leaves`, and with $4
-- to $6 as its parameters $3 to $5. Returns whether all nodes answered, and whether any found a
-- row.
SELECT bool_and(success) IS NOT FALSE, bool_or(result = 't') IS TRUE
FROM (SELECT array_agg(nodename) AS hosts, array_agg(nodeport) AS ports,
             array_agg(format('WITH leaves AS (SELECT c.oid AS id, nspname, relname, relpersistence,
                                                      relrowsecurity
                                               FROM pg_catalog.pg_class AS c
                                               JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
                                               WHERE c.oid = ANY (%L::regclass[]))
                               SELECT EXISTS (%s)', shards,
                              replace(replace(replace($3, '$3', quote_literal($4)), '$4', $5::text),
                                      '$5', $6::text))) AS commands
      FROM (SELECT nodename, nodeport,
                   array_agg(pg_catalog.shard_name(logicalrelid, shardid)) AS shards
            FROM leaves
            JOIN pg_catalog.pg_dist_shard ON logicalrelid = id
            JOIN pg_catalog.pg_dist_placement USING (shardid)
            JOIN pg_catalog.pg_dist_node USING (groupid)
            WHERE isactive AND noderole = 'primary'
            GROUP BY nodename, nodeport) AS nodes) AS work,
     pg_catalog.master_run_on_worker(hosts, ports, commands, true)
