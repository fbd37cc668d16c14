agent_sources += files(
  'cluster.c',
  'event.c',
  'fresh_copy.c',
  'path.c',
  'replica_check.c',
  'server.c',
  'settings_check.c',
  'statements.c',
  'watch.c',
)
agent_sources += embed.process(
  'cluster.sql',
  'fresh_copy.sql',
  'path.sql',
  'replica_check.sql',
  'server.sql',
  'settings_check.sql',
  'statements.sql',
  'watch.sql',
)
