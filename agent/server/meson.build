agent_sources += files(
  'cluster.c',
  'server.c',
)
agent_sources += embed.process(
  'cluster.sql',
  'server.sql',
)
