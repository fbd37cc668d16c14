command_sources = files(
  'check.c',
  'compare.c',
  'demo.c',
  'drop.c',
  'keygen.c',
  'load.c',
  'pgbench.c',
  'report.c',
  'run.c',
  'search.c',
)
