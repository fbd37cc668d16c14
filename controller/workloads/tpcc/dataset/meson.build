controller_sources += files(
  'check.c',
  'dataset.c',
  'load.c',
)
