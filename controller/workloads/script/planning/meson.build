controller_sources += files(
  'options.c',
  'pgbench_log.c',
  'planner.c',
)
