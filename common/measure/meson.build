common_sources += files(
  'histogram.c',
  'interval.c',
)
