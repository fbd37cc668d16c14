agent_sources += files(
  'pass.c',
  'pgbench_tables.c',
  'requests.c',
  'transaction_log.c',
  'workload.c',
)
