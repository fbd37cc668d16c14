controller_sources += files(
  'breakdown.c',
  'outages.c',
  'server_series.c',
  'stragglers.c',
  'summary.c',
  'timeline.c',
)
