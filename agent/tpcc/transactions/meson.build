agent_sources += files('transaction.c')
