agent_sources += files(
  'server.c',
)
agent_sources += embed.process(
  'server.sql',
)
