controller_sources += files(
  'data_file.c',
  'data_sets.c',
  'options.c',
  'pgbench_log.c',
  'planner.c',
)
