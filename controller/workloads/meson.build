controller_sources += files(
  'groups.c',
  'workloads.c',
)
