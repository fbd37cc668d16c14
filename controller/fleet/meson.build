controller_sources += files(
  'authority.c',
  'database.c',
  'dispatcher.c',
  'fleet.c',
  'hub.c',
  'membership.c',
  'password_command.c',
  'paths.c',
  'supervisor.c',
  'task_queue.c',
)
