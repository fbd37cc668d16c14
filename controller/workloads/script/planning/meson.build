controller_sources += files(
  'options.c',
  'planner.c',
)
