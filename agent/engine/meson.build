agent_sources += files(
  'arrivals.c',
  'dialer.c',
  'driver.c',
  'incidents.c',
  'job_queue.c',
  'layout.c',
  'loop_merger.c',
  'outbox.c',
  'pool.c',
  'recorder.c',
  'run_loop.c',
)
