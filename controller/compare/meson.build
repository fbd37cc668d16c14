controller_sources += files(
  'comparison.c',
  'differences.c',
  'figures.c',
  'formats.c',
  'judgement.c',
  'side.c',
  'statistics.c',
)
