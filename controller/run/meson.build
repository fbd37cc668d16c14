controller_sources += files(
  'announcer.c',
  'coordinator.c',
  'header.c',
  'merger.c',
  'plan.c',
  'plan_text.c',
  'preflight.c',
  'run.c',
  'sampler.c',
  'settings.c',
  'testbed.c',
)
