command_sources = files(
  'check.c',
  'compare.c',
  'demo.c',
  'drop.c',
  'keygen.c',
  'load.c',
  'report.c',
  'run.c',
  'search.c',
)
