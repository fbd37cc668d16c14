controller_sources += files(
  'outages.c',
  'summary.c',
)
