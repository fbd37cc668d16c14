controller_sources += files(
  'criteria.c',
  'decide.c',
  'sweep.c',
)
