controller_sources += files(
  'comparison.c',
  'conclusion.c',
  'differences.c',
  'figures.c',
  'formats.c',
  'judgement.c',
  'junit_cases.c',
  'labels.c',
  'servers.c',
  'side.c',
  'statistics.c',
  'warnings.c',
)
