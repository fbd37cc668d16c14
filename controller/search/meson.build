controller_sources += files(
  'by_rate.c',
  'by_warehouses.c',
  'conclusion.c',
  'criteria.c',
  'decide.c',
  'search.c',
  'search_document.c',
  'search_json.c',
  'sweep.c',
)
