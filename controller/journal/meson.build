controller_sources += files(
  'draft.c',
  'folder.c',
  'journal.c',
  'record.c',
  'result_values.c',
)
