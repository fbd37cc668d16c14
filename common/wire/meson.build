common_sources += files(
  'address.c',
  'backlog.c',
  'client.c',
  'credentials.c',
  'descriptors.c',
  'http_page.c',
  'resolver.c',
  'server.c',
  'transport.c',
)
