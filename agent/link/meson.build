agent_sources += files('link.c', 'outbox.c', 'session.c', 'work.c')
