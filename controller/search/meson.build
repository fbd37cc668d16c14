controller_sources += files(
  'answer.c',
  'by_rate.c',
  'by_warehouses.c',
  'criteria.c',
  'decide.c',
  'near_hosts.c',
  'search.c',
  'search_document.c',
  'search_json.c',
  'sweep.c',
)
