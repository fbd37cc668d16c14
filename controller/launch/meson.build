controller_sources += files(
  'bundle.c',
  'child.c',
  'hosts.c',
  'launch.c',
  'launcher.c',
  'settings.c',
)
controller_sources += embed.process(
  'bootstrap.sh',
)
