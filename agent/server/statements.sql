-- name: find
-- Its schema, and whether it tells of resets, as it does from PostgreSQL 14 on.
SELECT /* orderstorm watcher */ pg_catalog.quote_ident(nspname),
       string_to_array(extversion, '.')::int[] >= '{1,9}'
FROM pg_catalog.pg_extension JOIN pg_catalog.pg_namespace ON pg_namespace.oid = extnamespace
WHERE extname = 'pg_stat_statements' AND string_to_array(extversion, '.')::int[] >= '{1,8}'

-- name: read_head
-- The extension's schema follows, and then read_tail.
WITH /* orderstorm watcher */ counted AS (
    SELECT queryid, min(lower(left(query, 4000))) AS words, sum(calls) AS calls,
           sum(total_exec_time) AS execution_ms, sum(rows) AS rows, sum(shared_blks_hit) AS hit,
           sum(shared_blks_read) AS read, sum(wal_bytes) AS wal_bytes
    FROM

-- name: read_tail
-- $1 whether to outline them, $2 the most rows. The text may be another session's and hold a
-- secret, so only its verbs and the catalog's own names leave the server. A comment marks
-- orderstorm's own questions. The server keeps one text for all statements of one shape, so the
-- plainest of ours end in LIMIT 1, which sets them apart from a script's.
.pg_stat_statements($1)
    WHERE userid = (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = current_user)
      AND dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
      AND queryid IS NOT NULL
    GROUP BY queryid
    ORDER BY 4 DESC
    LIMIT $2
), known (word, shown) AS (
    SELECT verb, upper(verb)
    FROM unnest(ARRAY['select', 'insert', 'update', 'delete', 'merge', 'call', 'begin', 'commit',
                      'rollback']) AS verb
    UNION
    SELECT lower(name), name
    FROM (SELECT relname::text, relnamespace FROM pg_catalog.pg_class
          WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
          UNION ALL
          SELECT proname::text, pronamespace FROM pg_catalog.pg_proc WHERE oid >= 16384
         ) AS named (name, namespace)
    WHERE $1 AND namespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
), outlines AS (
    SELECT queryid, left(string_agg(shown, ' ' ORDER BY place), 200) AS outline
    FROM (SELECT queryid, shown, min(place) AS place
          FROM counted, regexp_split_to_table(words, '\W+') WITH ORDINALITY AS part (word, place)
               JOIN known USING (word)
          GROUP BY 1, 2) AS found
    GROUP BY 1
)
SELECT queryid, outline, calls, execution_ms, rows, hit, read, wal_bytes,
       coalesce(words LIKE ANY ('{%/* orderstorm */%,%/* orderstorm watcher */%}'), false)
FROM counted LEFT JOIN outlines USING (queryid)
