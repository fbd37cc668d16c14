controller_sources += files(
  'check.c',
  'drop.c',
  'load.c',
  'require.c',
  'size.c',
)
