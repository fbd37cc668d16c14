controller_sources += files(
  'folder.c',
  'journal.c',
  'record.c',
  'result_values.c',
  'upgrade.c',
)
