# Where libpq looks for the system's service file.
pg_config = find_program(
  libpq.get_variable(pkgconfig: 'prefix', default_value: '/usr') / 'bin/pg_config',
  required: false,
)
libpq_paths = configuration_data()
libpq_paths.set_quoted(
  'LIBPQ_SYSCONFDIR',
  pg_config.found() ? run_command(pg_config, '--sysconfdir', check: true).stdout().strip() : '/etc',
)
configure_file(output: 'libpq_paths.h', configuration: libpq_paths)

agent_sources += files(
  'binary.c',
  'classify.c',
  'connect.c',
  'connection.c',
  'copy.c',
  'endpoint.c',
  'lookup.c',
  'pipeline.c',
  'rows.c',
  'schema.c',
  'service.c',
  'simple.c',
  'spelling.c',
)
