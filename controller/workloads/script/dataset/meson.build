controller_sources += files('steps.c')
