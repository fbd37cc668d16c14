controller_sources += files(
  'comparison.c',
  'differences.c',
  'figures.c',
  'format_html.c',
  'format_json.c',
  'format_text.c',
  'side.c',
  'statistics.c',
)
