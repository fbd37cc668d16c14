controller_sources += files(
  'file_overlap.c',
  'line_prefix.c',
  'log_reader.c',
  'outline.c',
  'pacing.c',
  'savepoints.c',
  'sessions.c',
  'shapes.c',
  'statement.c',
  'statement_cache.c',
  'summary.c',
  'workload_files.c',
)
