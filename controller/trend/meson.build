controller_sources += files(
  'benchmarks.c',
  'history.c',
  'past_result.c',
  'steps.c',
  'trend.c',
  'trend_document.c',
  'trend_json.c',
)
