agent_sources += files(
  'catalog.c',
  'check.c',
  'inspect.c',
  'lock.c',
  'population.c',
  'prepare.c',
  'record.c',
  'step.c',
  'tables.c',
)
agent_sources += embed.process(
  'catalog.sql',
  'check.sql',
  'lock.sql',
  'record.sql',
  'schema.sql',
)
