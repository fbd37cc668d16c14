controller_sources += files(
  'criteria.c',
  'decide.c',
  'search.c',
  'search_document.c',
  'search_json.c',
)
