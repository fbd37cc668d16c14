controller_sources += files(
  'workloads.c',
)
