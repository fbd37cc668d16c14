controller_sources += files(
  'require.c',
  'rules_clients.c',
  'rules_pooler.c',
  'rules_rate.c',
  'rules_run.c',
  'rules_steady.c',
  'significance.c',
  'verdict.c',
  'workload_rules.c',
)
