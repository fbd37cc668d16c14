controller_sources += files(
  'authority.c',
  'bootstrap.c',
  'bundle.c',
  'child.c',
  'clock_estimate.c',
  'fleet.c',
  'hosts.c',
  'hub.c',
  'keeper.c',
  'launch.c',
  'launcher.c',
  'membership.c',
  'plan.c',
  'settings.c',
)
controller_sources += embed.process('bootstrap.sh')
