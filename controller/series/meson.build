controller_sources += files(
  'resume.c',
  'series.c',
)
