common_sources += files(
  'catalog.c',
  'histogram.c',
  'interval.c',
  'rate.c',
  'replica_lags.c',
)
