controller_sources += files(
  'authority.c',
  'database.c',
  'dispatcher.c',
  'fleet.c',
  'gathering.c',
  'hub.c',
  'membership.c',
  'password_command.c',
  'paths.c',
  'start_failures.c',
  'supervisor.c',
  'task_queue.c',
)
