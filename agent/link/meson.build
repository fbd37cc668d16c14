agent_sources += files(
  'link.c',
  'session.c',
  'tasks.c',
    'tunnel.c',
  'work.c',
)
