controller_sources += files(
  'comparison.c',
  'figures.c',
  'format_document.c',
  'format_json.c',
  'statistics.c',
)
