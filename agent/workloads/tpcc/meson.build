agent_sources += files(
  'paced_arrivals.c',
  'reconcile.c',
  'terminal.c',
  'timer_wheel.c',
  'wake_period.c',
  'workload.c',
)
