agent_sources += files('outbox.c')
