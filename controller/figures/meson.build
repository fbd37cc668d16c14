controller_sources += files(
  'breakdown.c',
  'latency_bounds.c',
  'outages.c',
  'parts.c',
  'server_series.c',
  'steadiness.c',
  'stragglers.c',
  'summary.c',
  'timeline.c',
)
