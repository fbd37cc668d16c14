controller_sources += files(
  'authority.c',
  'clock_estimate.c',
  'database.c',
  'dispatcher.c',
  'fleet.c',
  'hub.c',
  'membership.c',
  'task_queue.c',
)
