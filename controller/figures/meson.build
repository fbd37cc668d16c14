controller_sources += files(
  'breakdown.c',
  'latency_bounds.c',
  'offered.c',
  'open_work.c',
  'outages.c',
  'parts.c',
  'server_series.c',
  'steadiness.c',
  'stragglers.c',
  'summary.c',
  'summary_queries.c',
  'timeline.c',
)
