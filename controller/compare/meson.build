controller_sources += files(
  'comparison.c',
  'figures.c',
  'formats.c',
  'judgement.c',
  'statistics.c',
)
