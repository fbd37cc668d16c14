controller_sources += files(
  'circumstances.c',
  'comparison.c',
  'figures.c',
  'format_html.c',
  'format_json.c',
  'format_text.c',
  'side.c',
  'statistics.c',
)
