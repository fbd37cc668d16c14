controller_sources += files(
  'conclusion.c',
  'criteria.c',
  'decide.c',
  'page_html.c',
  'page_text.c',
  'runner.c',
  'search.c',
  'search_json.c',
  'sweep.c',
)
