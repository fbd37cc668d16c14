controller_sources += files(
  'hosts.c',
  'launch.c',
  'launcher.c',
  'settings.c',
)
controller_sources += embed.process(
  'bootstrap.sh',
)
