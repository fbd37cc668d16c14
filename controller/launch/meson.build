controller_sources += files(
  'archive.c',
  'bootstrap.c',
  'bundle.c',
  'child.c',
  'control_socket.c',
  'hosts.c',
  'launch.c',
  'launcher.c',
  'settings.c',
  'spare_tunnels.c',
  'target.c',
)
controller_sources += embed.process(
  'bootstrap.sh',
  'through_master.sh',
)
