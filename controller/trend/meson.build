controller_sources += files(
  'history.c',
  'steps.c',
  'trend.c',
  'trend_document.c',
  'trend_json.c',
)
