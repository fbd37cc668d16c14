controller_sources += files(
  'private_server.c',
)
