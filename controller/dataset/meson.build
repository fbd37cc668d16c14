controller_sources += files(
  'check.c',
  'crew.c',
  'drop.c',
  'job.c',
  'load.c',
  'require.c',
  'schedule.c',
  'size.c',
)
command_sources += files('../commands/check.c', '../commands/drop.c', '../commands/load.c')
