agent_sources += files(
  'audit.c',
  'beat.c',
  'delivery_log.c',
  'ledger.c',
  'schedule.c',
  'terminal.c',
  'wheel.c',
)
