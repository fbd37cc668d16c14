agent_sources += files(
  'citus.c',
  'binary.c',
  'cancel.c',
  'classify.c',
  'connect.c',
  'connection.c',
  'conninfo.c',
  'failover.c',
  'idle.c',
  'keepalive.c',
  'password.c',
  'pipeline.c',
  'rows.c',
  'simple.c',
  'task.c',
  'user_sql.c',
)
agent_sources += embed.process('citus.sql', 'keepalive.sql', 'task.sql')
