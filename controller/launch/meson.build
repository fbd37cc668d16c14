controller_sources += files(
  'child.c',
  'hosts.c',
  'launch.c',
  'launcher.c',
  'settings.c',
  'spare_tunnels.c',
)
controller_sources += embed.process(
  'bootstrap.sh',
  'through_master.sh',
)
