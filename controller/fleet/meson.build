controller_sources += files(
  'authority.c',
  'clock_estimate.c',
  'database.c',
  'database_fleet.c',
  'dispatcher.c',
  'fleet.c',
  'hub.c',
  'membership.c',
  'supervisor.c',
  'task_queue.c',
)
