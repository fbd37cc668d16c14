controller_sources += files(
  'rules.c',
  'rules_rows.c',
)
