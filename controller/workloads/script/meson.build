controller_sources += files(
  'rules.c',
)
