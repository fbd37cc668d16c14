controller_sources += files(
  'causes.c',
  'diagnosis.c',
  'evidence.c',
  'moments.c',
)
