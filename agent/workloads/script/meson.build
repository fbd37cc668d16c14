agent_sources += files(
  'data_store.c',
  'pass.c',
  'pgbench_init.c',
  'pgbench_tables.c',
  'requests.c',
  'transaction_log.c',
  'workload.c',
)
agent_sources += embed.process('pgbench_init.sql')
