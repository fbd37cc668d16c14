agent_sources += files(
  'catalog.c',
  'check.c',
  'condition.c',
  'endpoints.c',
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
  'condition.sql',
  'endpoints.sql',
  'lock.sql',
  'record.sql',
  'schema.sql',
)
