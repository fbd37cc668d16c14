controller_sources += files(
  'line_prefix.c',
  'log_reader.c',
  'pacing.c',
  'sessions.c',
  'shapes.c',
  'statement.c',
  'statement_cache.c',
  'summary.c',
  'workload_files.c',
)
