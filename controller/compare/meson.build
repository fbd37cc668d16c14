controller_sources += files(
  'comparison.c',
  'figures.c',
  'formats.c',
  'statistics.c',
)
