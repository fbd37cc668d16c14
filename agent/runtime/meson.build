agent_sources += files(
  'alarm.c',
  'context.c',
  'cores.c',
  'fiber.c',
  'loop.c',
  'offload.c',
  'run_clock.c',
  'stack.c',
  'watch.c',
)
