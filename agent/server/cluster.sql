-- name: version
SELECT /* orderstorm */ 'Citus ' || pg_catalog.current_setting('citus.version')

-- name: nodes
-- Lists the active primary nodes, each with its number of shards of all distributed tables. The
-- coordinator is listed only if it was registered as a node.
SELECT /* orderstorm */ nodename || ':' || nodeport, groupid = 0,
       (SELECT count(*)
        FROM pg_catalog.pg_dist_placement AS placement
        JOIN pg_catalog.pg_dist_shard USING (shardid)
        JOIN pg_catalog.pg_dist_partition USING (logicalrelid)
        WHERE placement.groupid = node.groupid AND partmethod <> 'n')
FROM pg_catalog.pg_dist_node AS node
WHERE isactive AND noderole = 'primary'
ORDER BY groupid
