controller_sources += files(
  'comparison.c',
  'figures.c',
  'format_document.c',
  'format_json.c',
  'side.c',
  'statistics.c',
)
