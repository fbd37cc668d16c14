controller_sources += files(
  'folder.c',
  'groups.c',
  'journal.c',
  'record.c',
  'result_values.c',
  'upgrade.c',
)
