agent_sources += files(
  'pass.c',
  'pgbench_tables.c',
  'requests.c',
  'workload.c',
)
