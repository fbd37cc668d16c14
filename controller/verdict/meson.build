controller_sources += files(
  'lost_commits.c',
  'require.c',
  'rules_clients.c',
  'rules_outcomes.c',
  'rules_pooler.c',
  'rules_rate.c',
  'rules_replica_service.c',
  'rules_run.c',
  'rules_steady.c',
  'significance.c',
  'verdict.c',
  'workload_rules.c',
)
