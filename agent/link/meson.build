agent_sources += files(
  'link.c',
  'session.c',
  'tasks.c',
  'work.c',
)
