agent_sources += files(
  'dialer.c',
  'driver.c',
  'incidents.c',
  'lane.c',
  'layout.c',
  'outbox.c',
  'pool.c',
  'recorder.c',
  'ticks.c',
)
