controller_sources += files(
  'require.c',
  'rules_clients.c',
  'rules_run.c',
  'significance.c',
  'verdict.c',
)
