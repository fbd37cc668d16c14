common_sources += files(
  'catalog.c',
  'histogram.c',
  'interval.c',
  'latency_parts.c',
  'rate.c',
  'replica_lags.c',
  'tally.c',
)
