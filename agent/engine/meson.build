agent_sources += files(
  'arrivals.c',
  'dialer.c',
  'driver.c',
  'job_queue.c',
  'layout.c',
  'loop_merger.c',
  'outage_tracker.c',
  'outbox.c',
  'pool.c',
  'recorder.c',
  'run_loop.c',
)
