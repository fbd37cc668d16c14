agent_sources += files(
  'host_counters.c',
  'link.c',
  'session.c',
  'tasks.c',
    'tunnel.c',
  'work.c',
)
