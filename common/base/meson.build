common_sources += files(
  'clock.c',
  'error.c',
  'interrupt.c',
  'log.c',
  'memory.c',
  'message.c',
  'parse.c',
  'process.c',
  'sqlstate.c',
  'text.c',
  'text_file.c',
)
