agent_sources += files(
  'ledger.c',
  'paced_arrivals.c',
  'reconcile.c',
  'replicated_orders.c',
  'terminal.c',
  'timer_wheel.c',
  'unknown_commits.c',
  'wake_period.c',
  'workload.c',
)
agent_sources += embed.process('reconcile.sql', 'replicated_orders.sql', 'unknown_commits.sql')
