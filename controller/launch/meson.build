controller_sources += files(
  'bootstrap.c',
  'bundle.c',
  'child.c',
  'hosts.c',
  'launch.c',
  'launcher.c',
  'plan.c',
  'settings.c',
)
controller_sources += embed.process(
  'bootstrap.sh',
)
