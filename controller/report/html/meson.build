controller_sources += files(
  'html.c',
  'section_agents.c',
  'section_headline.c',
  'section_reproduce.c',
  'section_server.c',
  'section_time.c',
  'section_transactions.c',
  'timeline.c',
)
