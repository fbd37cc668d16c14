controller_sources += files(
  'check.c',
  'crew.c',
  'database.c',
  'drop.c',
  'job.c',
  'load.c',
  'require.c',
  'schedule.c',
  'size.c',
)
