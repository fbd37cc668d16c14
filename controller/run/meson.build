controller_sources += files(
  'coordinator.c',
  'header.c',
  'merger.c',
  'narration.c',
  'plan.c',
  'preflight.c',
  'run.c',
  'sampler.c',
  'settings.c',
  'start.c',
  'starter.c',
  'testbed.c',
)
