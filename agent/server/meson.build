agent_sources += [files('server.c'), embed.process('server.sql')]
