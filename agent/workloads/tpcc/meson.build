agent_sources += files(
  'ledger.c',
  'paced_arrivals.c',
  'reconcile.c',
  'terminal.c',
  'timer_wheel.c',
  'wake_period.c',
  'workload.c',
)
agent_sources += embed.process('reconcile.sql')
