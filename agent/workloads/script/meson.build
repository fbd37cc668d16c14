agent_sources += files(
  'pass.c',
  'requests.c',
  'workload.c',
)
