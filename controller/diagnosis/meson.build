controller_sources += files(
  'causes.c',
  'diagnosis.c',
  'evidence.c',
  'host_causes.c',
  'moments.c',
)
