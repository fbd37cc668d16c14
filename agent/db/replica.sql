-- name: identity
SELECT /* orderstorm */ pg_catalog.pg_is_in_recovery(), pg_catalog.pg_postmaster_start_time()

-- name: subscriptions
-- Extensions such as pglogical create no row in pg_subscription, so their replication origins are
-- included too.
SELECT /* orderstorm */ coalesce(sum(pg_catalog.hashtext(name)), 0)
FROM (SELECT subname::text FROM pg_catalog.pg_subscription
      JOIN pg_catalog.pg_database ON pg_database.oid = subdbid
      WHERE datname = pg_catalog.current_database()
      UNION ALL
      SELECT roname FROM pg_catalog.pg_replication_origin WHERE roname !~ '^pg_') AS sources (name)
