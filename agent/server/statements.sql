-- name: find
-- Returns the extension's schema, and whether it reports the time of its last reset, as it does
-- since PostgreSQL 14.
SELECT /* orderstorm watcher */ pg_catalog.quote_ident(nspname),
       string_to_array(extversion, '.')::int[] >= '{1,9}'
FROM pg_catalog.pg_extension JOIN pg_catalog.pg_namespace ON pg_namespace.oid = extnamespace
WHERE extname = 'pg_stat_statements' AND string_to_array(extversion, '.')::int[] >= '{1,8}'

-- name: read_head
-- The whole query is this text, then the extension's schema, and then read_tail.
WITH /* orderstorm watcher */ counted AS (
    SELECT queryid, min(lower(left(query, 4000))) AS words, sum(calls) AS calls,
           sum(total_exec_time) AS execution_ms, sum(rows) AS rows, sum(shared_blks_hit) AS hit,
           sum(shared_blks_read) AS read, sum(wal_bytes) AS wal_bytes
    FROM

-- name: read_tail
-- $1 says whether to return an outline of each statement, and $2 is the most rows to return.
-- A statement's text may come from another session and hold a secret, so an outline has only its
-- SQL verbs and names that are in the catalog.
-- orderstorm's own queries are recognised by a comment in them. The server stores one text for all
-- statements of the same shape, so our simplest queries end in LIMIT 1, which keeps them from being
-- merged with a script's.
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
