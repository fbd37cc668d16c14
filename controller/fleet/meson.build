controller_sources += files(
  'authority.c',
  'database.c',
  'dispatcher.c',
  'fleet.c',
  'hub.c',
  'membership.c',
  'task_queue.c',
)
