agent_sources += files(
  'alarm.c',
  'context.c',
  'cores.c',
  'fiber.c',
  'loop.c',
  'offload.c',
  'stack.c',
  'watch.c',
)
