agent_sources += files(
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
agent_sources += embed.process('keepalive.sql', 'task.sql')
